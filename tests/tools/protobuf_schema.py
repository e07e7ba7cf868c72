"""A protobuf message with a field of each kind, built without protoc."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2

Field = descriptor_pb2.FieldDescriptorProto


def state_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="state.proto", package="rig", syntax="proto3")
    file.dependency.append("google/protobuf/timestamp.proto")
    wheel = file.message_type.add(name="Wheel")
    wheel.field.add(name="slip", number=1, type=Field.TYPE_FLOAT)
    state = file.message_type.add(name="State")
    state.field.add(name="stamp", number=1, type=Field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    state.field.add(name="speed", number=2, type=Field.TYPE_DOUBLE)
    state.field.add(name="gear", number=3, type=Field.TYPE_INT32)
    state.field.add(name="trim", number=4, type=Field.TYPE_SINT64)
    state.field.add(name="serial", number=5, type=Field.TYPE_FIXED64)
    state.field.add(name="armed", number=6, type=Field.TYPE_BOOL)
    state.field.add(name="mode", number=7, type=Field.TYPE_STRING)
    state.field.add(name="cells", number=8, type=Field.TYPE_DOUBLE, label=Field.LABEL_REPEATED)
    state.field.add(name="wheels", number=90, type=Field.TYPE_MESSAGE, type_name=".rig.Wheel", label=Field.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("rig.State"))
