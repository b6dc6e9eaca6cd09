"""A model's files: finding them, knowing them again, and loading them as data alone."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from skconcepts._core.extras import import_extra

# Everything that shapes a result. Nothing else is downloaded: no code, and no pickle.
FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model*-of-*.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "*.model",
    "*.spm",
    "chat_template.jinja",
    "preprocessor_config.json",
    "processor_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
# Settings by which a config can name other weights, or a kernel to fetch from the hub.
_REDIRECTS = re.compile(r'"transformers_weights"|_implementation\w*": "[^"]*/')
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_AS_DATA = {"trust_remote_code": False, "local_files_only": True}


class Checkpoint:
    """A model in a local folder. ``source`` says where it came from and what its files hold."""

    def __init__(self, model: Any, revision: Any = None) -> None:
        import_extra("torch", "pretrained")
        self.transformers = import_extra("transformers", "pretrained")
        if not isinstance(model, str | os.PathLike):
            raise TypeError(f"model must be a name on the hub or a folder; got {model!r:.100}.")
        if not (revision is None or isinstance(revision, str)):
            raise TypeError(
                f"revision must be None, a branch, a tag or a commit; got {revision!r}."
            )
        self.name, self.folder = os.fspath(model), Path(model).expanduser()
        commit = None
        if not self.folder.is_dir():
            if not isinstance(model, str) or not _HUB_NAME.fullmatch(model):
                raise ValueError(f"model={self.name!r} is neither a folder nor a name on the hub.")
            self.folder = _download(model, revision)
            commit = self.folder.name
        paths = sorted({path for pattern in FILES for path in self.folder.glob(pattern)})
        self.files = {path.relative_to(self.folder).as_posix(): _digest(path) for path in paths}
        self.source = {"model": self.name, "commit": commit, "files": self.files}
        self._require_plain_data()
        with self._loading("configuration"):
            self.config = self.transformers.AutoConfig.from_pretrained(self.folder, **_AS_DATA)

    @classmethod
    def reopen(cls, model: Any, source: dict[str, Any]) -> "Checkpoint":
        """Open the very files that ``source`` describes, wherever ``model`` now points."""
        is_same_name = os.fspath(model) == source["model"]
        if is_same_name and source["commit"] is None and not Path(model).expanduser().is_dir():
            raise FileNotFoundError(
                f"The folder {source['model']!r}, from which this estimator was fitted, is not "
                "there. If it has moved, call set_params(model=new_folder)."
            )
        found = cls(model, source["commit"] if is_same_name else None)
        if changed := sorted({name for name, _ in found.files.items() ^ source["files"].items()}):
            raise ValueError(
                f"The model {found.name!r} has changed since this estimator was fitted, in "
                f"{', '.join(changed)}, so its results would differ. Fit again, or call "
                "set_params(model=...) with a copy of the original."
            )
        return found

    def read(self, name: str) -> Any:
        """Return a JSON file of the model's, or an empty dict if it has none."""
        if name not in self.files:
            return {}
        with self._loading(name):
            return json.loads((self.folder / name).read_bytes())

    def tokenizer(self) -> Any:
        """Load what turns text into ids."""
        with self._loading("tokenizer"):
            tokenizer = self.transformers.AutoTokenizer.from_pretrained(self.folder, **_AS_DATA)
            # Without its files, transformers makes one for which every word is unknown.
            if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
                raise ValueError("its files hold no vocabulary")
        return tokenizer

    def image_processor(self) -> Any:
        """Load what resizes and scales images, the same way with or without torchvision."""
        with self._loading("image processor"):
            auto = self.transformers.AutoImageProcessor
            return auto.from_pretrained(self.folder, backend="pil", **_AS_DATA)

    def network(self, kind: str, dtype: str = "float32", **options: Any) -> Any:
        """Load a frozen network on the CPU, by the name of one of transformers' Auto classes."""
        from skconcepts.neural._devices import seeded

        with self._loading("network"), seeded(0):
            network, report = getattr(self.transformers, kind).from_pretrained(
                self.folder,
                use_safetensors=True,
                dtype=dtype,
                output_loading_info=True,
                **_AS_DATA,
                **options,
            )
        # A bare network's pooler is never used here.
        unused = ("pooler.",) if kind == "AutoModel" else ()
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
            raise ValueError(
                f"The model {self.name!r} was not trained as {type(network).__name__}: it has no "
                f"weights for {missing[0]}, so its answers would be random. Choose a model for "
                "this task, or train one with FineTunedClassifier."
            )
        return network.requires_grad_(False).eval()

    def _require_plain_data(self) -> None:
        if "config.json" not in self.files:
            raise ValueError(
                f"The model {self.name!r} has no config.json. Name the folder that "
                "save_pretrained wrote."
            )
        shards = self.read("model.safetensors.index.json").get("weight_map", {}).values()
        weights = set(shards) or {"model.safetensors"}
        if not all(name in self.files and name.endswith(".safetensors") for name in weights):
            raise ValueError(
                f"The model {self.name!r} lacks weights in safetensors files. Other formats are "
                "pickles, which can run code, and are never loaded. If you trust it, load it with "
                "transformers and write it to a folder with save_pretrained."
            )
        has_adapter = (self.folder / "adapter_config.json").exists()
        if has_adapter or _REDIRECTS.search(json.dumps(self.read("config.json"))):
            raise ValueError(
                f"The model {self.name!r} refers to an adapter, other weights or remote code, "
                "which are never loaded. Save it as one plain model with save_pretrained."
            )

    @contextmanager
    def _loading(self, part: str) -> Iterator[None]:
        """Hold back transformers' reports and bars, and name the model in any error."""
        logging = self.transformers.logging
        level, hook = logging.get_verbosity(), logging.set_tqdm_hook(_hidden_bar)
        logging.set_verbosity_error()
        try:
            yield
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # safetensors and tokenizers raise types of their own
            reason = str(error).partition("\n")[0]
            if "trust_remote_code" in str(error):
                reason = "it needs code of its own, which is never run"
            raise ValueError(
                f"Cannot load the {part} of the model {self.name!r}: {reason}"
            ) from error
        finally:
            logging.set_verbosity(level)
            logging.set_tqdm_hook(hook)


def _hidden_bar(factory: Any, arguments: Any, options: dict[str, Any]) -> Any:
    return factory(*arguments, **options | {"disable": True})


@cache  # so that a search asks the hub once, and all its fits get one version
def _download(model: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "pretrained")
    try:
        return Path(hub.snapshot_download(model, revision=revision, allow_patterns=list(FILES)))
    except OSError as error:
        raise OSError(
            f"model={model!r} is no folder, and the hub did not supply it at revision "
            f"{revision or 'main'!r}: {error}"
        ) from error


def _digest(path: Path) -> str:
    status = path.stat()
    return _hash_file(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _hash_file(path: Path, *_stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
