"""Takes a running cloud over from Neutron, without touching its traffic.

Neutron's answers become rows of a scratch database. There they are read back as our API would show
them, and projected against NB. Only a cloud that passes both is copied to the real database.
"""
