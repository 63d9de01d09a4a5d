"""The parts of gpfit/optimizer.h for budgets and beliefs, declared as in _library.py."""

from ctypes import c_bool, c_double, c_int, c_size_t, c_void_p

from ._library import SIGNATURES, TYPES, library, struct

CTrial = struct(
    "gpfit_trial",
    (c_size_t, "id"),
    (c_int, "state"),
    (c_void_p, "point"),
    (c_double, "value variance"),
    (c_void_p, "constraints"),
    (c_bool, "feasible"),
    (c_void_p, "values"),
    (c_double, "cost step"),
    (c_void_p, "curve"),
    (c_size_t, "curve_count"),
)
CRecommendation = struct(
    "gpfit_recommendation", (c_size_t, "id"), (c_double, "predicted sd"), (c_bool, "noise_matters")
)

OWN_SIGNATURES = {
    "optimizer_report": "e ppppp",
    "optimizer_recommend": "e ppp",
    "optimizer_predict": "e pnpnppp",
    "optimizer_score": "e ppnpp",
    "optimizer_left_out": "b pnpnpn",
    "optimizer_spent": "d p",
    "optimizer_cost_name": "s p",
    "optimizer_candidate_rows": "e ppnpp",
    "table_columns": "n p",
    "table_column_name": "s pn",
    "table_text": "s pnnp",
}
SIGNATURES.update(OWN_SIGNATURES)

for _name, _signature in OWN_SIGNATURES.items():
    _function = getattr(library, f"gpfit_{_name}")
    _function.restype, _function.argtypes = TYPES[_signature[0]], [TYPES[code] for code in _signature[2:]]
