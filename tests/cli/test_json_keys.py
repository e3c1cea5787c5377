"""Scripts depend on the keys of --json, so they must not follow renamed attributes."""

import pytest

# For each command, the keys of the top-level object ("") and of each nested object.
EXPECTED_KEYS = {
    "evaluate demo --method unification --folds 3": {
        "": (
            "method texts folds held_out accuracy low high validity valid_accuracy "
            "macro_f1 baseline calibration_error seconds notes predictions"
        ),
        "predictions": "id label prediction right words fold",
    },
    "attribute demo demo": {
        "": (
            "id author outcome sentence candidates candidate_count method words notes "
            "stranger_chance"
        ),
        "candidates": "author score probability shown known_texts",
    },
    "verify demo demo --suspect Ron --reference demo": {
        "": (
            "id sentence log10_lr reason same_proposition different_proposition "
            "known_words questioned_words validation capped notes suspect"
        ),
        "validation": (
            "authors known_words questioned_words same_trials different_trials cllr "
            "same_misled different_misled thresholds same_at_least different_at_least "
            "lowest highest"
        ),
    },
    "cluster demo-suggestions": {
        "": "sentence cautions texts",
        "texts": "id group firmness remark label",
    },
    "link demo-accounts": {
        "": "sentence cautions pairs reposts",
        "pairs": "a b score linked",
        "reposts": "account source copies",
    },
    "segment demo-phone --known demo": {
        "": "sentence cautions boundaries stretches",
        "stretches": "start end writer words earliest latest strength first author",
    },
}


def collect_keys(value, name=""):
    if isinstance(value, list) and value:
        return collect_keys(value[0], name)
    if not isinstance(value, dict):
        return {}
    keys = {name: " ".join(value)}
    for key, item in value.items():
        keys |= collect_keys(item, key)
    return keys


@pytest.mark.slow
@pytest.mark.parametrize("command", EXPECTED_KEYS, ids=lambda command: command.split()[0])
def test_json_keys_are_pinned(run_json, command):
    assert collect_keys(run_json(*command.split())) == EXPECTED_KEYS[command]
