import dataclasses
import re

import pytest

import viewsel
from viewsel.methods.effective_settings import check_effective_settings


def check_overrides(overrides, prior):
    job = viewsel.configure(*overrides).job
    check_effective_settings(job.method, job.pose, prior)


@pytest.mark.parametrize(
    "overrides",
    [
        "method=cat pose.height_m=0.5",
        "method=cat pose.roll_deg=0",
        "method=rand method.class_weights=rebalance",
        "method=heur method.class_weights={bed:3}",
        "method=hum pose.height_m=1 method.proposer.height_m=[1,2]",
        "method=zhang pose.tilt_deg=0 method.proposer.tilt_deg=5",
        "method=zhang pose.height_m=1 method.proposer.height_jitter_m=0.3",
        "method=traj method.budget.refine_rounds=2",
        "method=rand method.budget.keep=100",
        "method=single method.budget.rescore_factor=8",
        "method=match method.selector.apart_m=0 method.selector.apart_deg=30",
    ],
)
@pytest.mark.slow
def test_ineffective_setting_is_refused_by_name_with_a_valid_fix(overrides, prior):
    key = overrides.split()[-1].partition("=")[0]
    with pytest.raises(viewsel.UserError, match=f"^{key} has no effect") as error:
        check_overrides(overrides.split(), prior)
    [fix] = re.findall(rf"{key}=\S*[^,\s]", str(error.value))
    check_overrides([*overrides.split()[:-1], fix], prior)


def test_depth_settings_need_examples_with_depth(prior):
    overrides = "method=datamatch", "method.scorer.depth_blur=0.2"
    check_overrides(overrides, prior)
    with pytest.raises(viewsel.UserError, match="depth_blur has no effect"):
        check_overrides(overrides, dataclasses.replace(prior, counts=prior.counts * 0))


def test_unknown_class_in_scorer_weights_is_refused(prior):
    with pytest.raises(viewsel.UserError, match="'chiar'"):
        check_overrides(["method=blenderproc", "+method.scorer.weights={chiar:2}"], prior)
