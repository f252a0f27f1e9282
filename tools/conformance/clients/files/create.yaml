# OS_CLOUD names the entry of clouds.yaml.
- hosts: localhost
  gather_facts: false
  tasks:
    - openstack.cloud.network:
        name: front

    - openstack.cloud.subnet:
        name: front
        network: front
        cidr: 10.0.0.0/24
        dns_nameservers: [10.0.0.53, 10.0.0.54]
        allocation_pool_start: 10.0.0.100
        allocation_pool_end: 10.0.0.199
        host_routes:
          - {destination: 10.8.0.0/24, nexthop: 10.0.0.8}

    - openstack.cloud.subnet:
        name: front6
        network: front
        ip_version: 6
        cidr: 2001:db8:1::/64
        ipv6_address_mode: dhcpv6-stateful
        ipv6_ra_mode: dhcpv6-stateful

    - openstack.cloud.network:
        name: back
        mtu: 1400

    - openstack.cloud.address_scope:
        name: inside

    - openstack.cloud.subnet_pool:
        name: back
        address_scope: inside
        prefixes: [10.1.0.0/16]
        default_prefix_length: 26

    - openstack.cloud.subnet:
        name: back
        network: back
        subnet_pool: back

    - openstack.cloud.router:
        name: edge
        network: public
        interfaces: [front, front6]

    - openstack.cloud.security_group:
        name: web
        description: Web servers

    - openstack.cloud.security_group_rule:
        security_group: web
        protocol: tcp
        port_range_min: 80
        port_range_max: 80
        remote_ip_prefix: 0.0.0.0/0

    - openstack.cloud.security_group_rule:
        security_group: web
        protocol: tcp
        port_range_min: 22
        port_range_max: 22
        remote_group: web

    # The module compares whole entries of lists, so each has every key that the API shows.
    - openstack.cloud.port:
        name: web
        network: front
        mac_address: 02:00:00:00:00:0a
        security_groups: [web]
        allowed_address_pairs:
          - {ip_address: 10.0.0.200, mac_address: "02:00:00:00:00:0a"}
        extra_dhcp_opts:
          - {opt_name: domain-name, opt_value: example.org, ip_version: 4}

    - openstack.cloud.port:
        name: tagged
        network: back

    # The module adds subports only to a trunk that exists already.
    - openstack.cloud.trunk:
        name: web
        port: web
        sub_ports:
          - {port: tagged, segmentation_type: vlan, segmentation_id: 100}
      loop: [create, add subports]
