from deuteron.core.policy.defaults import READER, PolicyRules, allow

_OF_A_PROJECT = "get_boots get_faulty_ports get_topology get_search_results"

RULES = PolicyRules(
    {
        **allow(_OF_A_PROJECT, READER),
        **allow(_OF_A_PROJECT, fields="all_projects"),
        **allow("get_status get_hosts drain_host undrain_host"),
    }
)
