"""Whether two folders' records are of the same code."""

import copy
import warnings
from typing import Any

from jaxtv.sweeps.compile.tracing import Programs
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Resolver
from jaxtv.sweeps.store import provenance
from jaxtv.sweeps.store.manifest import Manifest

Code = dict[str, Any]  # an entry of a manifest's `code`
_NAME_IT = "the experiment that made them (--experiment MODULE:ATTRIBUTE) can compare their code"


def difference(
    ours: Code, our_manifest: Manifest, theirs: Code, their_manifest: Manifest, experiment: Any
) -> str | None:
    """Why two records are not known to be of the same code, or None if they are."""
    if not (ours["programs"] and theirs["programs"]):
        return "the record of a folder's code was lost"
    if changed := provenance.differences(_traits(ours), _traits(theirs)):
        return f"its code differs ({changed})"
    for identity in ours["derived"].keys() & theirs["derived"].keys():
        if changed := provenance.differences(
            ours["derived"][identity], theirs["derived"][identity]
        ):
            return f"its config worked out other values ({changed})"
    if _contradicts(ours, our_manifest, theirs) or _contradicts(theirs, their_manifest, ours):
        changed = provenance.differences(ours["versions"], theirs["versions"])
        return f"its code traced to another program ({changed or 'it was edited'})"
    if any(each.get("calls_out") for each in theirs["programs"]):
        warnings.warn(provenance.CANNOT_TELL, stacklevel=2)
    if _is_within(ours, theirs) or _is_within(theirs, ours):
        return None
    causes = [_against(experiment, code) for code in (ours, theirs)] if experiment else []
    if None in causes:
        return next((f"a folder holds rows from {cause}" for cause in causes if cause), None)
    first, second = ({each["fingerprint"] for each in code["programs"]} for code in (ours, theirs))
    if first <= second or second <= first:
        problem = "these folders ran other settings, so only their programs were compared"
        warnings.warn(f"{problem}: {_NAME_IT}", stacklevel=2)
        return None
    if causes:
        return f"neither is from the experiment as it is now, but from {causes[-1]}"
    return f"each has a program that the other lacks: {_NAME_IT}"


def _is_within(code: Code, other: Code) -> bool:
    """Whether `other` has recorded the same of every point that `code` has."""
    first, second = (
        {(each["point"], each["fingerprint"]) for each in side["programs"]}
        for side in (code, other)
    )
    return first <= second and code["derived"].keys() <= other["derived"].keys()


def _traits(code: Code) -> dict[str, Any]:
    fields = ", ".join(code["options"])
    names = {"experiment": code["experiment"], "revision": code["revision"]}
    return {**names, **code["settings"], "the list of options": fields}


def _contradicts(code: Code, manifest: Manifest, other: Code) -> bool:
    """Whether `other` has a program for one of this code's points that this code has not."""
    asked = set(manifest.points()) if len(manifest.code) == 1 else set()
    for program in other["programs"]:
        alike = [each for each in code["programs"] if each["platform"] == program["platform"]]
        same_point = [each for each in alike if each["point"] == program["point"]]
        rivals = same_point or (alike if program["point"] in asked else [])
        if rivals and all(each["fingerprint"] != program["fingerprint"] for each in rivals):
            return True
    return False


def _against(experiment: Experiment, code: Code) -> str | None:
    manifest, resolver = Manifest(code=[copy.deepcopy(code)]), Resolver(experiment)
    programs = Programs(experiment.run)
    resolver.settle = programs.settled
    return provenance.reconcile(manifest, experiment, resolver, [], programs.of).cause
