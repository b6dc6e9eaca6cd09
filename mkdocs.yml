site_name: skconcepts
site_description: The working concepts of data science as scikit-learn estimators
strict: true

theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another host
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Start: index.md
  - concepts.md
  - input.md
  - migrating.md
  - Guides:
      - encoding.md
      - sampling.md
      - metrics.md
      - similarity.md
      - sequence.md
      - reinforcement.md
      - text.md
      - tagging.md
      - embedding.md
      - recommendation.md
      - fairness.md
      - inspection.md
      - bayes.md
      - preprocessing.md
      - cluster.md
      - optimize.md
      - model_selection.md
      - neural.md
      - pretrained.md
      - plotting.md
      - distributed.md
  - Reference:
      - limits.md
      - benchmarks.md
      - checks.md
      - API:
          - api/bayes.md
          - api/cluster.md
          - api/distributed.md
          - api/embedding.md
          - api/encoding.md
          - api/fairness.md
          - api/inspection.md
          - api/metrics.md
          - api/model_selection.md
          - api/neural.md
          - api/optimize.md
          - api/plotting.md
          - api/preprocessing.md
          - api/recommendation.md
          - api/reinforcement.md
          - api/sampling.md
          - api/sequence.md
          - api/similarity.md
          - api/text.md
  - Developing:
      - architecture.md
      - contributing.md
