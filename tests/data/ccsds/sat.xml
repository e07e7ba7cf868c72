<?xml version="1.0" encoding="UTF-8"?>
<!-- A small satellite, in the part of XTCE that space_packet_parser reads too. -->
<xtce:SpaceSystem name="Sat" xmlns:xtce="http://www.omg.org/spec/XTCE/20180204">
  <xtce:TelemetryMetaData>
    <xtce:ParameterTypeSet>
      <xtce:IntegerParameterType name="u1"><xtce:IntegerDataEncoding sizeInBits="1"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u2"><xtce:IntegerDataEncoding sizeInBits="2"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u3"><xtce:IntegerDataEncoding sizeInBits="3"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u11"><xtce:IntegerDataEncoding sizeInBits="11"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u14"><xtce:IntegerDataEncoding sizeInBits="14"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u16"><xtce:IntegerDataEncoding sizeInBits="16"/></xtce:IntegerParameterType>
      <xtce:IntegerParameterType name="u32"><xtce:IntegerDataEncoding sizeInBits="32"/></xtce:IntegerParameterType>
      <xtce:EnumeratedParameterType name="mode">
        <xtce:IntegerDataEncoding sizeInBits="4"/>
        <xtce:EnumerationList>
          <xtce:Enumeration value="0" label="SAFE"/>
          <xtce:Enumeration value="1" label="IDLE"/>
          <xtce:Enumeration value="2" label="SCIENCE"/>
        </xtce:EnumerationList>
        <xtce:DefaultAlarm>
          <xtce:EnumerationAlarmList>
            <xtce:EnumerationAlarm alarmLevel="critical" enumerationLabel="SAFE"/>
          </xtce:EnumerationAlarmList>
        </xtce:DefaultAlarm>
      </xtce:EnumeratedParameterType>
      <xtce:FloatParameterType name="volts">
        <xtce:UnitSet><xtce:Unit>V</xtce:Unit></xtce:UnitSet>
        <xtce:IntegerDataEncoding sizeInBits="12">
          <xtce:DefaultCalibrator>
            <xtce:PolynomialCalibrator>
              <xtce:Term coefficient="20" exponent="0"/>
              <xtce:Term coefficient="0.0078125" exponent="1"/>
            </xtce:PolynomialCalibrator>
          </xtce:DefaultCalibrator>
        </xtce:IntegerDataEncoding>
        <xtce:DefaultAlarm>
          <xtce:StaticAlarmRanges>
            <xtce:WarningRange minInclusive="26" maxInclusive="30"/>
            <xtce:CriticalRange minExclusive="24" maxExclusive="33"/>
          </xtce:StaticAlarmRanges>
        </xtce:DefaultAlarm>
      </xtce:FloatParameterType>
      <xtce:IntegerParameterType name="temperature">
        <xtce:UnitSet><xtce:Unit>degC</xtce:Unit></xtce:UnitSet>
        <xtce:IntegerDataEncoding sizeInBits="8" encoding="twosComplement"/>
      </xtce:IntegerParameterType>
      <xtce:FloatParameterType name="rate">
        <xtce:UnitSet><xtce:Unit>deg/s</xtce:Unit></xtce:UnitSet>
        <xtce:FloatDataEncoding sizeInBits="32"/>
      </xtce:FloatParameterType>
    </xtce:ParameterTypeSet>
    <xtce:ParameterSet>
      <xtce:Parameter name="VERSION" parameterTypeRef="u3"/>
      <xtce:Parameter name="TYPE" parameterTypeRef="u1"/>
      <xtce:Parameter name="SEC_HDR_FLG" parameterTypeRef="u1"/>
      <xtce:Parameter name="PKT_APID" parameterTypeRef="u11"/>
      <xtce:Parameter name="SEQ_FLGS" parameterTypeRef="u2"/>
      <xtce:Parameter name="SRC_SEQ_CTR" parameterTypeRef="u14"/>
      <xtce:Parameter name="PKT_LEN" parameterTypeRef="u16"/>
      <xtce:Parameter name="COARSE" parameterTypeRef="u32"/>
      <xtce:Parameter name="FINE" parameterTypeRef="u16"/>
      <xtce:Parameter name="MODE" parameterTypeRef="mode"/>
      <xtce:Parameter name="BUS" parameterTypeRef="volts"/>
      <xtce:Parameter name="TEMP" parameterTypeRef="temperature"/>
      <xtce:Parameter name="RATE" parameterTypeRef="rate"/>
      <xtce:Parameter name="CODE" parameterTypeRef="u16"/>
    </xtce:ParameterSet>
    <xtce:ContainerSet>
      <xtce:SequenceContainer name="CCSDSPacket" abstract="true">
        <xtce:EntryList>
          <xtce:ParameterRefEntry parameterRef="VERSION"/>
          <xtce:ParameterRefEntry parameterRef="TYPE"/>
          <xtce:ParameterRefEntry parameterRef="SEC_HDR_FLG"/>
          <xtce:ParameterRefEntry parameterRef="PKT_APID"/>
          <xtce:ParameterRefEntry parameterRef="SEQ_FLGS"/>
          <xtce:ParameterRefEntry parameterRef="SRC_SEQ_CTR"/>
          <xtce:ParameterRefEntry parameterRef="PKT_LEN"/>
          <xtce:ParameterRefEntry parameterRef="COARSE"/>
          <xtce:ParameterRefEntry parameterRef="FINE"/>
        </xtce:EntryList>
      </xtce:SequenceContainer>
      <xtce:SequenceContainer name="Power">
        <xtce:EntryList>
          <xtce:ParameterRefEntry parameterRef="MODE"/>
          <xtce:ParameterRefEntry parameterRef="BUS"/>
          <xtce:ParameterRefEntry parameterRef="TEMP"/>
        </xtce:EntryList>
        <xtce:BaseContainer containerRef="CCSDSPacket">
          <xtce:RestrictionCriteria><xtce:Comparison parameterRef="PKT_APID" value="100"/></xtce:RestrictionCriteria>
        </xtce:BaseContainer>
      </xtce:SequenceContainer>
      <xtce:SequenceContainer name="Attitude">
        <xtce:EntryList><xtce:ParameterRefEntry parameterRef="RATE"/></xtce:EntryList>
        <xtce:BaseContainer containerRef="CCSDSPacket">
          <xtce:RestrictionCriteria><xtce:Comparison parameterRef="PKT_APID" value="200"/></xtce:RestrictionCriteria>
        </xtce:BaseContainer>
      </xtce:SequenceContainer>
      <xtce:SequenceContainer name="PowerFault">
        <xtce:EntryList><xtce:ParameterRefEntry parameterRef="CODE"/></xtce:EntryList>
        <xtce:BaseContainer containerRef="CCSDSPacket">
          <xtce:RestrictionCriteria><xtce:Comparison parameterRef="PKT_APID" value="300"/></xtce:RestrictionCriteria>
        </xtce:BaseContainer>
      </xtce:SequenceContainer>
    </xtce:ContainerSet>
  </xtce:TelemetryMetaData>
</xtce:SpaceSystem>
