"""Seeded tables get the right warning, or none. docs/warnings.md has the rates over more of them."""

import pytest
import rates

FIRST_SEED = 5000  # the thresholds were chosen on seeds below 1000


def test_few_clean_tables_get_a_warning(gpfit):
    warned = rates.misses(gpfit.path, "clean", range(FIRST_SEED, FIRST_SEED + 100))
    assert len(warned) <= 5, warned


@pytest.mark.parametrize("kind", [kind for kind in rates.KINDS if kind != "clean"])
def test_faults_are_found(gpfit, kind):
    missed = rates.misses(gpfit.path, kind, range(FIRST_SEED, FIRST_SEED + 20))
    assert len(missed) <= 2, missed
