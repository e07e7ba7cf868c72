<?xml version="1.0" encoding="UTF-8"?>
<!-- XTCE 1.1, with a packet that inherits from one in probe.xml. -->
<SpaceSystem name="Camera" xmlns="http://www.omg.org/space/xtce">
  <TelemetryMetaData>
    <ParameterTypeSet>
      <IntegerParameterType name="focus">
        <IntegerDataEncoding sizeInBits="16" encoding="twosCompliment">
          <ByteOrderList><Byte byteSignificance="0"/><Byte byteSignificance="1"/></ByteOrderList>
        </IntegerDataEncoding>
      </IntegerParameterType>
    </ParameterTypeSet>
    <ParameterSet><Parameter name="focus" parameterTypeRef="focus"/></ParameterSet>
    <ContainerSet>
      <SequenceContainer name="Lens">
        <EntryList><ParameterRefEntry parameterRef="focus"/></EntryList>
        <BaseContainer containerRef="/Probe/Timed">
          <RestrictionCriteria><Comparison parameterRef="/Probe/id/apid" value="11"/></RestrictionCriteria>
        </BaseContainer>
      </SequenceContainer>
    </ContainerSet>
  </TelemetryMetaData>
</SpaceSystem>
