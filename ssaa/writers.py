"""Many writers, each read as an explainer's style when it is asked for."""

from scriptvit.data import writers
from scriptvit.intake import Choice
from ssaa.explainer import Explainer


class Writers(writers.Writers):
    def style(self, name: str, explainer: Explainer, references: int | None = None) -> tuple[Choice | None, list[str]]:
        """The words that `explain` would choose from this writer's folder, if any, and why others could not be read."""
        return self.choice(name, explainer.model, references)
