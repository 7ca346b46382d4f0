"""See which pen strokes a handwriting generator drew on, and test whether that picture is true."""

from typing import TYPE_CHECKING

from scriptvit.errors import InputError
from scriptvit.lazy import lazy_names

if TYPE_CHECKING:
    from scriptvit.alphabet import Alphabet
    from scriptvit.model.protocol import HandwritingModel
    from ssaa.audit.run import run_audit
    from ssaa.audit.summary import Audit
    from ssaa.counterfactual import Counterfactual
    from ssaa.evidence import Evidence
    from ssaa.explainer import Explainer
    from ssaa.explanation import Explanation
    from ssaa.figures import figure
    from ssaa.settings import Settings
    from ssaa.storage import load_all, save_all

__all__ = [
    "Alphabet",
    "Audit",
    "Counterfactual",
    "Evidence",
    "Explainer",
    "Explanation",
    "HandwritingModel",
    "InputError",
    "Settings",
    "figure",
    "load_all",
    "run_audit",
    "save_all",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Alphabet": "scriptvit.alphabet",
        "Audit": "ssaa.audit.summary",
        "Counterfactual": "ssaa.counterfactual",
        "Evidence": "ssaa.evidence",
        "Explainer": "ssaa.explainer",
        "Explanation": "ssaa.explanation",
        "HandwritingModel": "scriptvit.model.protocol",
        "Settings": "ssaa.settings",
        "figure": "ssaa.figures",
        "load_all": "ssaa.storage",
        "run_audit": "ssaa.audit.run",
        "save_all": "ssaa.storage",
    },
)
