from deuteron.core.policy.defaults import MANAGER, READER, PolicyRules, allow

_OF_THE_LABEL = "(role:{} and project_id:%(metering_label:project_id)s)"

RULES = PolicyRules(
    {
        **allow("create_metering_label delete_metering_label", MANAGER),
        # It meters other projects.
        **allow("create_metering_label", fields="shared"),
        **allow("get_metering_label", READER),
        **allow(
            "create_metering_label_rule delete_metering_label_rule", _OF_THE_LABEL.format("manager")
        ),
        **allow("get_metering_label_rule", _OF_THE_LABEL.format("reader")),
    }
)
