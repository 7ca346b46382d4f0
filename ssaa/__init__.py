"""See which pen strokes a handwriting generator drew on, and test whether that picture is true."""

__lazy_modules__ = [
    "scriptvit.alphabet",
    "scriptvit.intake",
    "scriptvit.intake.crops",
    "scriptvit.model.protocol",
    "scriptvit.scribe",
    "scriptvit.storage.files",
    "ssaa.audit.run",
    "ssaa.audit.summary",
    "ssaa.counterfactual",
    "ssaa.evidence",
    "ssaa.explainer",
    "ssaa.explanation",
    "ssaa.figures",
    "ssaa.lines.explainer",
    "ssaa.lines.explanation",
    "ssaa.report.folder",
    "ssaa.report.run",
    "ssaa.settings",
    "ssaa.storage",
    "ssaa.writers",
]

from scriptvit.alphabet import Alphabet
from scriptvit.errors import InputError, WrongKind
from scriptvit.intake import Notes, find_words, read_word
from scriptvit.intake.crops import crop_sheet, save_labelled
from scriptvit.model.protocol import HandwritingModel
from scriptvit.scribe import Scribe
from scriptvit.storage.files import user_path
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
    "Notes",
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
    "user_path",
]
