"""The profile of a run that is already parsed."""

from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.settings import Settings
from supervise.documents.profile import Profile
from supervise.metrics.facts import Facts
from supervise.metrics.profile.run import run_profile
from supervise.metrics.spend.usage import run_usage
from supervise.record.profile import Changes
from supervise.record.tree import Tree
from supervise.stats.profile import profile_document


def profile_of(tree: Tree, settings: Settings) -> Profile:
    facts = Facts(tree, prices_for(tree, settings))
    return profile_document([(run_usage(facts), run_profile(facts))], Changes())
