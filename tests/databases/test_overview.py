"""The overview builds its queries for each request, so each database must run them."""

from tests.features.overview.test_overview import (
    test_a_large_network_is_grouped_and_its_fault_stays_in_sight,
    test_the_search_finds_a_port_by_all_that_names_it_but_only_for_its_project,
)

__all__ = [
    "test_a_large_network_is_grouped_and_its_fault_stays_in_sight",
    "test_the_search_finds_a_port_by_all_that_names_it_but_only_for_its_project",
]
