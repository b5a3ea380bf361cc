"""Gate results as JUnit XML, which CI servers show as tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from supervise.base.text import one_line
from supervise.stats.gates import Check


def _legal(text: str) -> str:
    return one_line(text).replace("\ufffe", "").replace("\uffff", "")


def render_junit(command: str, checks: list[Check]) -> bytes:
    counts = {"tests": str(len(checks)), "failures": str(sum(not check.passed for check in checks))}
    suites = Element("testsuites", counts)
    suite = SubElement(suites, "testsuite", counts, name=f"supervise {command}")
    for check in checks:
        case = SubElement(suite, "testcase", name=_legal(check.name), classname=f"supervise.{command}")
        if not check.passed:
            SubElement(case, "failure", message=_legal(check.detail)).text = _legal(check.detail)
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True)) + b"\n"
