- hosts: localhost
  gather_facts: false
  tasks:
    - openstack.cloud.trunk: {name: web, state: absent}
    - openstack.cloud.port: {name: web, state: absent}
    - openstack.cloud.port: {name: tagged, state: absent}
    - openstack.cloud.security_group: {name: web, state: absent}
    - openstack.cloud.router: {name: edge, state: absent}
    - openstack.cloud.subnet: {name: front, state: absent}
    - openstack.cloud.network: {name: front, state: absent}
    - openstack.cloud.network: {name: back, state: absent}
    - openstack.cloud.subnet_pool: {name: back, state: absent}
    - openstack.cloud.address_scope: {name: inside, state: absent}
