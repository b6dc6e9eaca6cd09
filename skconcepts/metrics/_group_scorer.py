"""The base of scorers that need each row's group, from a column of X or by routing."""

from typing import Any

from skconcepts._core.groups import group_keys, select_groups
from skconcepts.metrics._scorer import Scorer


class GroupScorer(Scorer):
    """A scorer with a ``group_column``, whose ``_metadata`` ends with the groups' routed name."""

    group_column: Any

    def _default_requests(self) -> dict[str, Any]:
        # With a column named, routed groups are someone else's, such as a splitter's.
        return super()._default_requests() | {self._metadata[-1]: self.group_column is None}

    def _check_parameters(self) -> None:
        group_keys(self.group_column)

    def _read_groups(self, X: Any, routed: Any) -> Any:
        """Check the parameters, and return the groups as a column or a table."""
        self._check_parameters()
        if (self.group_column is None) == (routed is None):
            raise ValueError(
                f"{type(self).__name__} needs each row's group from one place. Either name a "
                f"column of X as group_column, or pass {self._metadata[-1]}; to pass it through "
                "cross-validation, call sklearn.set_config(enable_metadata_routing=True)."
            )
        return select_groups(X, self.group_column) if routed is None else routed
