"""The types of the ids by which one feature's rows refer to another's."""

from typing import NewType

AddressGroupId = NewType("AddressGroupId", str)
AddressScopeId = NewType("AddressScopeId", str)
FlavorId = NewType("FlavorId", str)
FloatingIpId = NewType("FloatingIpId", str)
NetworkId = NewType("NetworkId", str)
PortId = NewType("PortId", str)
QosPolicyId = NewType("QosPolicyId", str)
RouterId = NewType("RouterId", str)
SecurityGroupId = NewType("SecurityGroupId", str)
SegmentId = NewType("SegmentId", str)
SubnetId = NewType("SubnetId", str)
SubnetPoolId = NewType("SubnetPoolId", str)
TrunkId = NewType("TrunkId", str)
