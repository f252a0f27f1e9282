terraform {
  required_providers {
    # The name under which conda-forge installs it.
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

# OS_CLOUD names the entry of clouds.yaml.
provider "openstack" {}

variable "generation" {
  default = 1
}

data "openstack_networking_network_v2" "public" {
  name     = "public"
  external = true
}

resource "openstack_networking_network_v2" "front" {
  name        = "front"
  description = "Generation ${var.generation}"
  tags        = ["web", "generation-${var.generation}"]
}

resource "openstack_networking_subnet_v2" "front" {
  name            = "front"
  network_id      = openstack_networking_network_v2.front.id
  cidr            = "10.0.0.0/24"
  dns_nameservers = ["10.0.0.54", "10.0.0.${var.generation + 50}"]

  allocation_pool {
    start = "10.0.0.100"
    end   = "10.0.0.199"
  }
}

resource "openstack_networking_subnet_route_v2" "front" {
  subnet_id        = openstack_networking_subnet_v2.front.id
  destination_cidr = "10.8.0.0/24"
  next_hop         = "10.0.0.8"
}

resource "openstack_networking_network_v2" "back" {
  name = "back"
  mtu  = 1400
}

resource "openstack_networking_subnetpool_v2" "back" {
  name              = "back"
  prefixes          = ["10.1.0.0/16"]
  default_prefixlen = 26
}

resource "openstack_networking_subnet_v2" "back" {
  name          = "back"
  network_id    = openstack_networking_network_v2.back.id
  subnetpool_id = openstack_networking_subnetpool_v2.back.id
}

resource "openstack_networking_subnet_v2" "back6" {
  name              = "back6"
  network_id        = openstack_networking_network_v2.back.id
  ip_version        = 6
  cidr              = "2001:db8:1::/64"
  ipv6_address_mode = "slaac"
  ipv6_ra_mode      = "slaac"
}

# It never changes: this provider's updates send `"routes": null`, which removes the routes.
resource "openstack_networking_router_v2" "edge" {
  name                = "edge"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "front" {
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.front.id
}

resource "openstack_networking_router_interface_v2" "back6" {
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.back6.id
}

resource "openstack_networking_router_route_v2" "edge" {
  router_id        = openstack_networking_router_interface_v2.front.router_id
  destination_cidr = "10.9.0.0/24"
  next_hop         = "10.0.0.9"
}

resource "openstack_networking_secgroup_v2" "web" {
  name                 = "web"
  delete_default_rules = true
}

resource "openstack_networking_secgroup_rule_v2" "http" {
  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 80
  port_range_max    = 80
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_rule_v2" "peers" {
  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv6"
  remote_group_id   = openstack_networking_secgroup_v2.web.id
}

resource "openstack_networking_port_v2" "web" {
  name               = "web"
  network_id         = openstack_networking_network_v2.front.id
  admin_state_up     = true
  security_group_ids = [openstack_networking_secgroup_v2.web.id]
  tags               = ["generation-${var.generation}"]

  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.front.id
    ip_address = "10.0.0.10"
  }

  allowed_address_pairs {
    ip_address = "10.0.0.${var.generation + 200}"
  }

  extra_dhcp_option {
    name  = "domain-name"
    value = "example.org"
  }
}

resource "openstack_networking_port_v2" "tagged" {
  name           = "tagged"
  network_id     = openstack_networking_network_v2.back.id
  admin_state_up = true
  depends_on     = [openstack_networking_subnet_v2.back, openstack_networking_subnet_v2.back6]
}

resource "openstack_networking_trunk_v2" "web" {
  name           = "web"
  port_id        = openstack_networking_port_v2.web.id
  admin_state_up = true

  sub_port {
    port_id           = openstack_networking_port_v2.tagged.id
    segmentation_type = "vlan"
    segmentation_id   = 100
  }
}

resource "openstack_networking_floatingip_v2" "web" {
  pool       = data.openstack_networking_network_v2.public.name
  port_id    = openstack_networking_port_v2.web.id
  depends_on = [openstack_networking_router_interface_v2.front]
}
