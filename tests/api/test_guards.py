"""Refusals that Neutron keeps in its validators and callbacks, and second ways to a change."""

from functools import partial

from tests.support.project import refusal


def test_the_limit_of_dhcp_options_holds_for_the_port(project):
    def options(names, value="x"):
        return [{"opt_name": f"option-{name}", "opt_value": value} for name in names]

    port = project.port(project.network(), extra_dhcp_opts=options(range(100)))
    update = partial(project.update, f"ports/{port['id']}")
    assert "at most 100" in refusal(update, extra_dhcp_opts=options([100])).message
    swapped = update(extra_dhcp_opts=options([0], None) + options([100]))
    assert len(swapped["extra_dhcp_opts"]) == 100
