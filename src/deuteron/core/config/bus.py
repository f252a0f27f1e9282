"""oslo.messaging reads its own options. Whatever it would refuse in a worker, it refuses here."""

from oslo_config import cfg

from deuteron.core.config.files import ConfigFiles

LACKS_THE_EXTRA = "needs oslo.messaging: install deuteron[rpc]"


def messaging_options(files: ConfigFiles) -> cfg.ConfigOpts:
    """In the global `ConfigOpts`, where its locks and its dispatcher look for theirs."""
    import oslo_messaging
    from oslo_concurrency import lockutils
    from oslo_log import versionutils
    from oslo_messaging import opts

    oslo_messaging.set_transport_defaults("neutron")
    lockutils.set_defaults("$state_path/lock")
    theirs = [(section or "DEFAULT", options) for section, options in opts.list_opts()]
    conf = files.for_a_library(theirs, cfg.CONF)
    # With it, oslo.log would end the program at the first deprecated option that is read.
    versionutils.register_options()
    conf.set_override("fatal_deprecations", False)
    files.check(conf, theirs)
    if conf.oslo_messaging_rabbit.use_queue_manager:
        with files.blaming("oslo_concurrency", "lock_path"):
            lockutils.get_lock_path(conf)
    return conf


def check_url(files: ConfigFiles, conf: cfg.ConfigOpts, section: str, url: str | None) -> None:
    """Nothing connects here."""
    import oslo_messaging

    try:
        oslo_messaging.get_rpc_transport(conf, url).cleanup()
    except (oslo_messaging.MessagingException, ValueError, RuntimeError):
        # The error would quote the password.
        reason = "is not a URL that oslo.messaging can use, such as rabbit://user:password@host"
        raise files.refusal(section, "transport_url", reason) from None
