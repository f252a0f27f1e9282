from deuteron.core.policy.defaults import PolicyRules, allow

RULES = PolicyRules(
    {
        **allow("create_bgp_speaker get_bgp_speaker update_bgp_speaker delete_bgp_speaker"),
        **allow("create_bgp_peer get_bgp_peer update_bgp_peer delete_bgp_peer"),
        **allow("add_bgp_peer remove_bgp_peer add_gateway_network remove_gateway_network"),
        **allow(
            "get_advertised_routes list_bgp_speaker_on_dragent list_dragent_hosting_bgp_speaker"
        ),
        **allow("add_bgp_speaker_to_dragent remove_bgp_speaker_from_dragent"),
    }
)
