"""See which pen strokes a handwriting generator drew on, and test whether that picture is true."""

from typing import TYPE_CHECKING

from scriptvit.errors import InputError
from scriptvit.lazy import lazy_names

if TYPE_CHECKING:
    from scriptvit.alphabet import Alphabet
    from scriptvit.errors import WrongKind
    from scriptvit.intake import find_words, read_word
    from scriptvit.intake.crops import crop_sheet, save_labelled
    from scriptvit.model.protocol import HandwritingModel
    from scriptvit.scribe import Scribe
    from ssaa.audit.run import run_audit
    from ssaa.audit.summary import Audit
    from ssaa.counterfactual import Counterfactual
    from ssaa.evidence import Evidence
    from ssaa.explainer import Explainer
    from ssaa.explanation import Explanation
    from ssaa.figures import figure
    from ssaa.lines.explainer import LineExplainer
    from ssaa.lines.explanation import LineExplanation
    from ssaa.report.folder import Report
    from ssaa.report.run import run_report
    from ssaa.settings import LINE_METHODS, METHODS, Settings
    from ssaa.storage import load_all, save_all
    from ssaa.writers import Writers

__all__ = [
    "LINE_METHODS",
    "METHODS",
    "Alphabet",
    "Audit",
    "Counterfactual",
    "Evidence",
    "Explainer",
    "Explanation",
    "HandwritingModel",
    "InputError",
    "LineExplainer",
    "LineExplanation",
    "Report",
    "Scribe",
    "Settings",
    "Writers",
    "WrongKind",
    "crop_sheet",
    "figure",
    "find_words",
    "load_all",
    "read_word",
    "run_audit",
    "run_report",
    "save_all",
    "save_labelled",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Alphabet": "scriptvit.alphabet",
        "LINE_METHODS": "ssaa.settings",
        "LineExplainer": "ssaa.lines.explainer",
        "LineExplanation": "ssaa.lines.explanation",
        "Scribe": "scriptvit.scribe",
        "find_words": "scriptvit.intake",
        "crop_sheet": "scriptvit.intake.crops",
        "save_labelled": "scriptvit.intake.crops",
        "WrongKind": "scriptvit.errors",
        "Audit": "ssaa.audit.summary",
        "Counterfactual": "ssaa.counterfactual",
        "Evidence": "ssaa.evidence",
        "Explainer": "ssaa.explainer",
        "Explanation": "ssaa.explanation",
        "HandwritingModel": "scriptvit.model.protocol",
        "METHODS": "ssaa.settings",
        "Report": "ssaa.report.folder",
        "Writers": "ssaa.writers",
        "run_report": "ssaa.report.run",
        "Settings": "ssaa.settings",
        "figure": "ssaa.figures",
        "load_all": "ssaa.storage",
        "read_word": "scriptvit.intake",
        "run_audit": "ssaa.audit.run",
        "save_all": "ssaa.storage",
    },
)
