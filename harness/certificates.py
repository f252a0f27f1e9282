from deuteron.lab.processes import run


def certificate(folder, name):
    """The files of a key and of its certificate for loopback, which is its own authority."""
    key, cert = str(folder / f"{name}.key"), str(folder / f"{name}.crt")
    about = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    run(["openssl", "req", "-x509", *about, *kind, "-keyout", key, "-out", cert])
    return key, cert
