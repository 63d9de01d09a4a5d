"""The parts of gpfit.h that the package uses. ctypes releases the GIL for every call."""

import ctypes
from ctypes import c_bool, c_char, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

BINARIES = Path(__file__).parent / "_binaries"
library = ctypes.CDLL(str(BINARIES / "libgpfit.so.0"))

ProgressCallback = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p)
NoteCallback = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)


class Sized(ctypes.Structure):
    """A public struct, which leads with its size."""

    def __init__(self, **members: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **members)

    def as_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name, *_ in self._fields_[1:]}
        return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


STRUCTS: dict[str, Any] = {}


def struct(name: str, *groups: tuple[Any, str]) -> Any:
    """Each group is a type, and the members that have it, in the header's order."""
    fields = [("size", c_size_t)] + [(member, kind) for kind, members in groups for member in members.split()]
    STRUCTS[name] = type(name, (Sized,), {"_fields_": fields})
    return STRUCTS[name]


CError = struct("gpfit_error", (c_int, "status"), (c_char * 1024, "message"))
COptions = struct(
    "gpfit_options",
    (c_int, "backend threads device gpu_wait"),
    (ProgressCallback, "progress"),
    (NoteCallback, "note"),
    (c_void_p, "context"),
    (NoteCallback, "backend_note"),
    (c_void_p, "backend_note_context"),
)
CInference = struct(
    "gpfit_inference",
    (c_char_p, "method"),
    (c_size_t, "block neighbours prediction_neighbours inducing"),
    (c_double, "estimated_loss"),
    (c_char_p, "solver"),
)
CSummary = struct(
    "gpfit_summary",
    (c_size_t, "rows"),
    (c_char_p, "target"),
    (c_bool, "log_target"),
    (c_char_p, "backend"),
    (c_double, "log_marginal_likelihood log_prior log_posterior jitter"),
    (c_bool, "fitted converged interrupted"),
    (c_char_p, "stop_reason"),
    (c_size_t, "starts failed_starts best_start iterations evaluations"),
    (c_double, "seconds own_log_marginal_likelihood"),
    (c_char_p, "likelihood positive_class support link"),
    (c_bool, "discounts_rows"),
)
CParameter = struct(
    "gpfit_parameter",
    (c_char_p, "name kind column"),
    (c_bool, "fixed"),
    (c_double, "value lower upper own_value gradient own_se"),
    (c_char_p, "own_unit"),
    (c_size_t, "output"),
    (c_double, "own_lower own_upper"),
    (c_char_p, "status"),
    (c_double, "r_hat effective_draws"),
)
CDraws = struct("gpfit_draws", (c_size_t, "count chains divergences"))
CMember = struct(
    "gpfit_member",
    (c_double, "weight"),
    (c_char_p, "config"),
    (c_size_t, "reason_count"),
    (ctypes.POINTER(c_char_p), "reasons"),
)
CInput = struct(
    "gpfit_input",
    (c_char_p, "name"),
    (c_bool, "is_label is_date is_log"),
    (c_double, "least greatest median"),
    (c_size_t, "label_count"),
    (c_void_p, "labels"),
)
CPoints = struct(
    "gpfit_points",
    (c_void_p, "table"),
    (c_size_t, "count"),
    (c_void_p, "values"),
    (c_size_t, "output"),
    (c_void_p, "outputs"),
)
COutput = struct("gpfit_output", (c_char_p, "name"), (c_size_t, "rows"), (c_bool, "log_target"))
CImportanceSettings = struct(
    "gpfit_importance_settings", (c_size_t, "samples"), (c_uint64, "seed"), (c_size_t, "output")
)
CPrediction = struct(
    "gpfit_prediction", (c_double, "level"), (c_void_p, "mean sd lower upper sd_latent probabilities")
)
CPosterior = struct(
    "gpfit_posterior",
    (c_bool, "one_component"),
    (c_size_t, "component"),
    (c_void_p, "mean variance mean_gradient variance_gradient covariance"),
)
CValidation = struct("gpfit_cv_settings", (c_size_t, "folds"), (c_bool, "refit"), (c_char_p, "group forward"))
CScores = struct(
    "gpfit_cv_summary",
    (c_size_t, "rows folds"),
    (c_double, "rmse rmse_se nlpd nlpd_se coverage95 coverage95_se"),
)
CImportance = struct("gpfit_input_importance", (c_char_p, "name"), (c_double, "total total_se"))
CGoal = struct("gpfit_goal", (c_char_p, "name"), (c_bool, "maximizes is_measured"), (c_double, "match"))

TYPES = {
    "p": c_void_p,
    "s": c_char_p,
    "n": c_size_t,
    "d": c_double,
    "b": c_bool,
    "u": c_uint64,
    "e": c_int,
    "-": None,
}

# The result, then the arguments: pointer, string, size, double, bool, uint64, status (e) or nothing.
SIGNATURES = {
    "version": "s ",
    "free": "- p",
    "config_create": "e pp",
    "config_read": "e psp",
    "config_parse": "e pssp",
    "config_set": "e pssp",
    "config_set_text": "e pssp",
    "config_has": "b ps",
    "config_text": "s ps",
    "config_free": "- p",
    "table_create": "e psnp",
    "table_add_numbers": "e pspp",
    "table_add_texts": "e pspp",
    "table_add_labels": "e pspp",
    "table_select": "e pppnp",
    "table_rows": "n p",
    "table_free": "- p",
    "model_create": "e ppppp",
    "model_free": "- p",
    "model_config": "p p",
    "model_evaluate": "e pp",
    "model_log_likelihood": "e pppnpnppp",
    "model_fit": "e ppp",
    "model_refit": "e ppp",
    "model_add_rows": "e pppp",
    "model_summary": "- pp",
    "model_inference": "- pp",
    "model_output": "b pnp",
    "model_training_outputs": "p p",
    "model_output_correlations": "e ppp",
    "model_warning_count": "n p",
    "model_warning": "s pn",
    "model_parameter": "b pnp",
    "model_member": "b pnp",
    "model_draws": "- pp",
    "model_parameter_draws": "b pnp",
    "model_set_parameter": "e psdp",
    "model_input": "b pnp",
    "model_component_count": "n p",
    "model_component_name": "s pn",
    "model_class_count": "n p",
    "model_class": "s pn",
    "model_split_count": "n p",
    "model_split": "s pn",
    "model_predict": "e ppppp",
    "model_posterior": "e ppppp",
    "model_block_posterior": "e ppnpppp",
    "model_block_pull_back": "e ppnppppp",
    "model_maximize": "e pppp",
    "model_evaluate_at": "e ppppp",
    "model_sample": "e ppnuppp",
    "model_save": "e psp",
    "model_load": "e pspp",
    "model_to_string": "e ppp",
    "model_from_string": "e psnpp",
    "model_cross_validate": "e ppppp",
    "cv_summarize": "- pp",
    "cv_summarize_output": "b pnp",
    "cv_free": "- p",
    "model_importance": "e ppppp",
    "importance_at": "b pnp",
    "importance_free": "- p",
    "optimizer_from_candidates": "e ppppp",
    "optimizer_free": "- p",
    "optimizer_setting_count": "n p",
    "optimizer_setting_name": "s pn",
    "optimizer_setting_is_integer": "b pn",
    "optimizer_choice_count": "n pn",
    "optimizer_choice": "s pnn",
    "optimizer_constraint_count": "n p",
    "optimizer_constraint_name": "s pn",
    "optimizer_goal": "b pnp",
    "optimizer_format": "p pnd",
    "optimizer_parse": "e pnspp",
    "optimizer_fix": "e ppp",
    "optimizer_pareto": "n pp",
    "optimizer_ask": "e pnpppp",
    "optimizer_tell": "e pppp",
    "optimizer_trial_count": "n p",
    "optimizer_trial": "b pnp",
    "optimizer_best_seen": "n p",
    "optimizer_best_predicted": "e ppppp",
    "optimizer_save": "e psp",
    "optimizer_load": "e pspp",
    "optimizer_to_json": "e ppp",
    "optimizer_from_json": "e pspp",
}

for _name, _signature in SIGNATURES.items():
    _function = getattr(library, f"gpfit_{_name}")
    _function.restype, _function.argtypes = TYPES[_signature[0]], [TYPES[code] for code in _signature[2:]]
