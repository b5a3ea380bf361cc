"""What a run's page has beyond its report: the steps and the profile."""

from msgspec.structs import replace

from supervise.commands.kit.analysis import detail_from, prices_for
from supervise.commands.kit.settings import Settings
from supervise.metrics.facts import Facts
from supervise.metrics.profile.run import run_profile
from supervise.metrics.spend.usage import run_usage
from supervise.record.detail import RunDetail
from supervise.record.profile import Changes
from supervise.record.tree import Tree
from supervise.stats.profile import profile_document


def page_detail(tree: Tree, settings: Settings) -> RunDetail:
    return page_detail_from(Facts(tree, prices_for(tree, settings)))


def page_detail_from(facts: Facts) -> RunDetail:
    return replace(detail_from(facts), profile=profile_document([(run_usage(facts), run_profile(facts))], Changes()))
