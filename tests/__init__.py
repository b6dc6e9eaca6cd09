"""A real package, so that it wins over a stray ``tests`` that a dependency installs."""
