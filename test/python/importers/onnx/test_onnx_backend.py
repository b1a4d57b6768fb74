"""ONNX's own tests for each operator that the importer claims."""

import re

import onnx
import pytest
from onnx_backend_cases import cases, mismatches, operators_in

import rnnexport
from rnnexport._importers.onnx import supported_operators

GROUPS = 12
REFUSED = {
    "batchnorm_.*_training_mode": "training_mode",
    "einsum_batch_diagonal": "diagonal",
    "loop16_seq_none": "0 axes and float32 with 1 axes",
    "resize_.*_antialias": "antialias",
    "resize_.*_not_(larger|smaller)": "keep_aspect_ratio_policy",
    "resize_tf_crop_and_resize.*": "tf_crop_and_resize",
}
# ONNX Runtime disagrees with these two, and test_onnx_operators.py holds us to it.
DISPUTED = "resize_downsample_scales_(cubic|linear)_align_corners"
# Cases that only other releases of onnx have, or have in this form.
BY_RELEASE = {
    # It expects 0 / 0, which later releases corrected.
    "1.19": ["l2normalization_axis_0"],
    "1.24": [
        # ONNX Runtime disagrees, as do earlier releases.
        "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
        # One unit in the last place of a bfloat16 is over the tolerance.
        "attention_.*_bf16",
        # These options are refused.
        "scatter(_elements|nd)_mean.*",
        "spacetodepth_..._mode_example",
    ],
}
# These expect the very numbers that NumPy draws. test_onnx_sampling.py checks distributions.
DRAWN = "bernoulli.*|training_dropout(_default)?(_mask)?"
# An expansion repeats another case with simpler operators.
REPEATED = r"(?!range|sequence_map).*_expanded.*"
# ONNX has no case for these. Our other tests have them.
WITHOUT_CASES = {"ConcatFromSequence", "GlobalLpPool", "SequenceErase"} | {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def passing_cases():
    of_release = BY_RELEASE.get(onnx.__version__.rpartition(".")[0], [])
    left_out = re.compile("|".join([*REFUSED, DISPUTED, DRAWN, REPEATED, *of_release]))
    return [case for case in cases() if not left_out.fullmatch(case.name)]


@pytest.mark.parametrize("group", range(GROUPS))
def test_backend_cases(group):
    assert mismatches(passing_cases()[group::GROUPS]) == {}


@pytest.mark.parametrize(("pattern", "reason"), REFUSED.items())
def test_refused_cases_name_the_option(pattern, reason):
    refused = [case for case in cases() if re.fullmatch(pattern, case.name)]
    assert refused
    for case in refused:
        with pytest.raises(rnnexport.Error, match=reason):
            mismatches([case])


def test_every_operator_has_a_case():
    covered = set().union(*(operators_in(case.model.graph) for case in passing_cases()))
    assert set(filter(onnx.defs.has, supported_operators())) - covered <= WITHOUT_CASES
