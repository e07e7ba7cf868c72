<?xml version="1.0" encoding="UTF-8"?>
<!-- XTCE 1.3, with a packet for each group of features. -->
<SpaceSystem name="Probe" xmlns="https://www.omg.org/spec/XTCE/20250214">
  <TelemetryMetaData>
    <ParameterTypeSet>
      <IntegerParameterType name="u8"><IntegerDataEncoding sizeInBits="8"/></IntegerParameterType>
      <IntegerParameterType name="u16"><IntegerDataEncoding sizeInBits="16"/></IntegerParameterType>
      <IntegerParameterType name="u32"><IntegerDataEncoding sizeInBits="32"/></IntegerParameterType>
      <IntegerParameterType name="u4"><IntegerDataEncoding sizeInBits="4"/></IntegerParameterType>
      <IntegerParameterType name="u1"><IntegerDataEncoding sizeInBits="1"/></IntegerParameterType>
      <IntegerParameterType name="u11"><IntegerDataEncoding sizeInBits="11"/></IntegerParameterType>
      <BooleanParameterType name="presence" zeroStringValue="Absent" oneStringValue="Present">
        <IntegerDataEncoding sizeInBits="1"/>
      </BooleanParameterType>
      <AggregateParameterType name="id">
        <MemberList><Member name="kind" typeRef="u4"/><Member name="secondary" typeRef="presence"/><Member name="apid" typeRef="u11"/></MemberList>
      </AggregateParameterType>
      <AbsoluteTimeParameterType name="time">
        <Encoding scale="0.001"><IntegerDataEncoding sizeInBits="32"/></Encoding>
        <ReferenceTime><Epoch>2026-01-01</Epoch></ReferenceTime>
      </AbsoluteTimeParameterType>
      <IntegerParameterType name="twos"><IntegerDataEncoding sizeInBits="12" encoding="twosComplement"/></IntegerParameterType>
      <IntegerParameterType name="ones"><IntegerDataEncoding sizeInBits="12" encoding="onesComplement"/></IntegerParameterType>
      <IntegerParameterType name="magnitude"><IntegerDataEncoding sizeInBits="8" encoding="signMagnitude"/></IntegerParameterType>
      <IntegerParameterType name="bcd"><IntegerDataEncoding sizeInBits="16" encoding="BCD"/></IntegerParameterType>
      <IntegerParameterType name="packed"><IntegerDataEncoding sizeInBits="16" encoding="packedBCD"/></IntegerParameterType>
      <IntegerParameterType name="little"><IntegerDataEncoding sizeInBits="32" byteOrder="leastSignificantByteFirst"/></IntegerParameterType>
      <IntegerParameterType name="mixed"><IntegerDataEncoding sizeInBits="32" byteOrder="2,3,0,1"/></IntegerParameterType>
      <IntegerParameterType name="wide"><IntegerDataEncoding sizeInBits="64"/></IntegerParameterType>
      <FloatParameterType name="half"><FloatDataEncoding sizeInBits="16"/></FloatParameterType>
      <FloatParameterType name="double"><FloatDataEncoding sizeInBits="64" byteOrder="leastSignificantByteFirst"/></FloatParameterType>
      <FloatParameterType name="mil32"><FloatDataEncoding sizeInBits="32" encoding="MILSTD_1750A"/></FloatParameterType>
      <FloatParameterType name="mil48"><FloatDataEncoding sizeInBits="48" encoding="MILSTD_1750A"/></FloatParameterType>
      <RelativeTimeParameterType name="uptime"><Encoding scale="0.25"><IntegerDataEncoding sizeInBits="8"/></Encoding></RelativeTimeParameterType>
      <EnumeratedParameterType name="gain">
        <IntegerDataEncoding sizeInBits="8"/>
        <EnumerationList>
          <Enumeration value="0" label="OFF"/>
          <Enumeration value="1" maxValue="3" label="LOW"/>
          <Enumeration value="4" label="HIGH"/>
        </EnumerationList>
      </EnumeratedParameterType>
      <FloatParameterType name="square">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <PolynomialCalibrator><Term coefficient="1" exponent="0"/><Term coefficient="0.5" exponent="2"/></PolynomialCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="curve">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <SplineCalibrator>
              <SplinePoint raw="0" calibrated="0"/>
              <SplinePoint raw="10" calibrated="100"/>
              <SplinePoint raw="20" calibrated="120"/>
            </SplineCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="extended">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <SplineCalibrator extrapolate="true">
              <SplinePoint raw="0" calibrated="0"/>
              <SplinePoint raw="10" calibrated="100"/>
              <SplinePoint raw="20" calibrated="120"/>
            </SplineCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="stairs">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <SplineCalibrator order="0">
              <SplinePoint raw="0" calibrated="0"/>
              <SplinePoint raw="10" calibrated="100"/>
              <SplinePoint raw="20" calibrated="120"/>
            </SplineCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="ranged">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator><PolynomialCalibrator><Term coefficient="1" exponent="1"/></PolynomialCalibrator></DefaultCalibrator>
          <ContextCalibratorList>
            <ContextCalibrator>
              <ContextMatch><Comparison parameterRef="gain" value="HIGH"/></ContextMatch>
              <Calibrator><PolynomialCalibrator><Term coefficient="10" exponent="1"/></PolynomialCalibrator></Calibrator>
            </ContextCalibrator>
          </ContextCalibratorList>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="formula">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <MathOperationCalibrator>
              <ThisParameterOperand/>
              <ParameterInstanceRefOperand parameterRef="square"/>
              <Operator>-</Operator>
              <ValueOperand>2</ValueOperand>
              <Operator>/</Operator>
            </MathOperationCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </FloatParameterType>
      <FloatParameterType name="pull" baseType="u8">
        <UnitSet><Unit>m</Unit><Unit power="-2">s</Unit></UnitSet>
        <ValidRange minInclusive="0" maxExclusive="255"/>
      </FloatParameterType>
      <StringParameterType name="padded">
        <StringDataEncoding>
          <SizeInBits><Fixed><FixedValue>48</FixedValue></Fixed><TerminationChar>00</TerminationChar></SizeInBits>
        </StringDataEncoding>
      </StringParameterType>
      <StringParameterType name="ended">
        <StringDataEncoding><Variable maxSizeInBits="800"><TerminationChar>3B</TerminationChar></Variable></StringDataEncoding>
      </StringParameterType>
      <StringParameterType name="counted">
        <StringDataEncoding encoding="UTF-16BE"><Variable maxSizeInBits="800"><LeadingSize sizeInBitsOfSizeTag="8"/></Variable></StringDataEncoding>
      </StringParameterType>
      <StringParameterType name="sized">
        <StringDataEncoding encoding="ISO-8859-1">
          <Variable maxSizeInBits="800"><DynamicValue><ParameterInstanceRef parameterRef="n"/><LinearAdjustment slope="8"/></DynamicValue></Variable>
        </StringDataEncoding>
      </StringParameterType>
      <BinaryParameterType name="blob">
        <BinaryDataEncoding>
          <SizeInBits>
            <DiscreteLookupList>
              <DiscreteLookup value="8"><Comparison parameterRef="n" value="2"/></DiscreteLookup>
              <DiscreteLookup value="16"><Comparison parameterRef="n" value="3"/></DiscreteLookup>
            </DiscreteLookupList>
          </SizeInBits>
        </BinaryDataEncoding>
      </BinaryParameterType>
      <IntegerParameterType name="cell_volts">
        <IntegerDataEncoding sizeInBits="8"/>
        <DefaultAlarm><StaticAlarmRanges><CriticalRange minInclusive="30"/></StaticAlarmRanges></DefaultAlarm>
      </IntegerParameterType>
      <AggregateParameterType name="cell">
        <MemberList><Member name="volts" typeRef="cell_volts"/><Member name="gain" typeRef="gain"/></MemberList>
      </AggregateParameterType>
      <ArrayParameterType name="cells" arrayTypeRef="cell">
        <DimensionList>
          <Dimension>
            <StartingIndex><FixedValue>0</FixedValue></StartingIndex>
            <EndingIndex><DynamicValue><ParameterInstanceRef parameterRef="n"/><LinearAdjustment intercept="-1"/></DynamicValue></EndingIndex>
          </Dimension>
        </DimensionList>
      </ArrayParameterType>
      <ArrayParameterType name="matrix" arrayTypeRef="u8">
        <DimensionList>
          <Dimension><StartingIndex><FixedValue>0</FixedValue></StartingIndex><EndingIndex><FixedValue>1</FixedValue></EndingIndex></Dimension>
          <Dimension><StartingIndex><FixedValue>0</FixedValue></StartingIndex><EndingIndex><FixedValue>1</FixedValue></EndingIndex></Dimension>
        </DimensionList>
      </ArrayParameterType>
      <FloatParameterType name="dec"><FloatDataEncoding sizeInBits="32" encoding="DEC"/></FloatParameterType>
      <IntegerParameterType name="reversed"><IntegerDataEncoding sizeInBits="8" bitOrder="leastSignificantBitFirst"/></IntegerParameterType>
      <IntegerParameterType name="quadratic">
        <IntegerDataEncoding sizeInBits="8">
          <DefaultCalibrator>
            <SplineCalibrator order="2">
              <SplinePoint raw="0" calibrated="0"/>
              <SplinePoint raw="10" calibrated="100"/>
              <SplinePoint raw="20" calibrated="120"/>
            </SplineCalibrator>
          </DefaultCalibrator>
        </IntegerDataEncoding>
      </IntegerParameterType>
      <IntegerParameterType name="heat">
        <IntegerDataEncoding sizeInBits="8"/>
        <DefaultAlarm><StaticAlarmRanges><WatchRange maxInclusive="40"/></StaticAlarmRanges></DefaultAlarm>
        <ContextAlarmList>
          <ContextAlarm>
            <StaticAlarmRanges><SevereRange maxExclusive="60"/></StaticAlarmRanges>
            <ContextMatch><Comparison parameterRef="gain" value="HIGH"/></ContextMatch>
          </ContextAlarm>
        </ContextAlarmList>
      </IntegerParameterType>
      <IntegerParameterType name="speed">
        <IntegerDataEncoding sizeInBits="8"/>
        <DefaultAlarm minViolations="2">
          <StaticAlarmRanges rangeForm="inside"><DistressRange minInclusive="10" maxInclusive="20"/></StaticAlarmRanges>
          <ChangeAlarmRanges changeType="changePerSample"><WarningRange minInclusive="-50" maxInclusive="50"/></ChangeAlarmRanges>
        </DefaultAlarm>
      </IntegerParameterType>
      <EnumeratedParameterType name="valve">
        <IntegerDataEncoding sizeInBits="8"/>
        <EnumerationList>
          <Enumeration value="0" label="OFF"/>
          <Enumeration value="1" maxValue="3" label="LOW"/>
          <Enumeration value="4" label="HIGH"/>
        </EnumerationList>
        <DefaultAlarm defaultAlarmLevel="critical">
          <EnumerationAlarmList>
            <EnumerationAlarm alarmLevel="normal" enumerationLabel="LOW"/>
            <EnumerationAlarm alarmLevel="watch" enumerationLabel="OFF"/>
          </EnumerationAlarmList>
        </DefaultAlarm>
      </EnumeratedParameterType>
      <IntegerParameterType name="flow">
        <IntegerDataEncoding sizeInBits="8"/>
        <DefaultAlarm><CustomAlarm/></DefaultAlarm>
        <ContextAlarmList>
          <ContextAlarm>
            <AlarmConditions><CriticalAlarm><Comparison parameterRef="flow" value="5" comparisonOperator="&lt;"/></CriticalAlarm></AlarmConditions>
            <ContextMatch><Comparison parameterRef="valve" value="LOW"/></ContextMatch>
          </ContextAlarm>
        </ContextAlarmList>
      </IntegerParameterType>
    </ParameterTypeSet>
    <ParameterSet>
      <Parameter name="id" parameterTypeRef="id"/>
      <Parameter name="time" parameterTypeRef="time"/>
      <Parameter name="twos" parameterTypeRef="twos"/>
      <Parameter name="ones" parameterTypeRef="ones"/>
      <Parameter name="magnitude" parameterTypeRef="magnitude"/>
      <Parameter name="bcd" parameterTypeRef="bcd"/>
      <Parameter name="packed" parameterTypeRef="packed"/>
      <Parameter name="little" parameterTypeRef="little"/>
      <Parameter name="mixed" parameterTypeRef="mixed"/>
      <Parameter name="wide" parameterTypeRef="wide"/>
      <Parameter name="half" parameterTypeRef="half"/>
      <Parameter name="double" parameterTypeRef="double"/>
      <Parameter name="mil32" parameterTypeRef="mil32"/>
      <Parameter name="mil48" parameterTypeRef="mil48"/>
      <Parameter name="uptime" parameterTypeRef="uptime"/>
      <Parameter name="gain" parameterTypeRef="gain"/>
      <Parameter name="square" parameterTypeRef="square"/>
      <Parameter name="curve" parameterTypeRef="curve"/>
      <Parameter name="extended" parameterTypeRef="extended"/>
      <Parameter name="stairs" parameterTypeRef="stairs"/>
      <Parameter name="ranged" parameterTypeRef="ranged"/>
      <Parameter name="formula" parameterTypeRef="formula"/>
      <Parameter name="pull" parameterTypeRef="pull"/>
      <Parameter name="padded" parameterTypeRef="padded"/>
      <Parameter name="ended" parameterTypeRef="ended"/>
      <Parameter name="counted" parameterTypeRef="counted"/>
      <Parameter name="sized" parameterTypeRef="sized"/>
      <Parameter name="blob" parameterTypeRef="blob"/>
      <Parameter name="cells" parameterTypeRef="cells"/>
      <Parameter name="matrix" parameterTypeRef="matrix"/>
      <Parameter name="dec" parameterTypeRef="dec"/>
      <Parameter name="reversed" parameterTypeRef="reversed"/>
      <Parameter name="quadratic" parameterTypeRef="quadratic"/>
      <Parameter name="heat" parameterTypeRef="heat"/>
      <Parameter name="speed" parameterTypeRef="speed"/>
      <Parameter name="valve" parameterTypeRef="valve"/>
      <Parameter name="flow" parameterTypeRef="flow"/>
      <Parameter name="sequence" parameterTypeRef="u16"/>
      <Parameter name="length" parameterTypeRef="u16"/>
      <Parameter name="n" parameterTypeRef="u8"/>
      <Parameter name="fast" parameterTypeRef="u8"/>
      <Parameter name="extra" parameterTypeRef="u8"/>
      <Parameter name="x" parameterTypeRef="u8"/>
      <Parameter name="twice" parameterTypeRef="u8"/>
      <Parameter name="placed" parameterTypeRef="u8"/>
      <Parameter name="trailer" parameterTypeRef="u16"/>
      <Parameter name="before" parameterTypeRef="u8"/>
      <Parameter name="after" parameterTypeRef="u8"/>
      <Parameter name="service" parameterTypeRef="u8"/>
      <Parameter name="code" parameterTypeRef="u8"/>
    </ParameterSet>
    <ContainerSet>
      <SequenceContainer name="Packet" abstract="true">
        <EntryList>
          <ParameterRefEntry parameterRef="id"/>
          <ParameterRefEntry parameterRef="sequence"/>
          <ParameterRefEntry parameterRef="length"/>
        </EntryList>
      </SequenceContainer>
      <SequenceContainer name="Timed" abstract="true">
        <EntryList><ParameterRefEntry parameterRef="time"/></EntryList>
        <BaseContainer containerRef="Packet">
          <RestrictionCriteria><Comparison parameterRef="id/secondary" value="Present"/></RestrictionCriteria>
        </BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Numbers">
        <EntryList>
          <ParameterRefEntry parameterRef="twos"/>
          <ParameterRefEntry parameterRef="ones"/>
          <ParameterRefEntry parameterRef="magnitude"/>
          <ParameterRefEntry parameterRef="bcd"/>
          <ParameterRefEntry parameterRef="packed"/>
          <ParameterRefEntry parameterRef="little"/>
          <ParameterRefEntry parameterRef="mixed"/>
          <ParameterRefEntry parameterRef="wide"/>
          <ParameterRefEntry parameterRef="half"/>
          <ParameterRefEntry parameterRef="double"/>
          <ParameterRefEntry parameterRef="mil32"/>
          <ParameterRefEntry parameterRef="mil48"/>
          <ParameterRefEntry parameterRef="uptime"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="1"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Calibrated">
        <EntryList>
          <ParameterRefEntry parameterRef="gain"/>
          <ParameterRefEntry parameterRef="square"/>
          <ParameterRefEntry parameterRef="curve"/>
          <ParameterRefEntry parameterRef="extended"/>
          <ParameterRefEntry parameterRef="stairs"/>
          <ParameterRefEntry parameterRef="ranged"/>
          <ParameterRefEntry parameterRef="formula"/>
          <ParameterRefEntry parameterRef="pull"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="2"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Texts">
        <EntryList>
          <ParameterRefEntry parameterRef="n"/>
          <ParameterRefEntry parameterRef="padded"/>
          <ParameterRefEntry parameterRef="ended"/>
          <ParameterRefEntry parameterRef="counted"/>
          <ParameterRefEntry parameterRef="sized"/>
          <ParameterRefEntry parameterRef="blob"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="3"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Arrays">
        <EntryList>
          <ParameterRefEntry parameterRef="n"/>
          <ParameterRefEntry parameterRef="cells"/>
          <ParameterRefEntry parameterRef="matrix"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="4"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Point"><EntryList><ParameterRefEntry parameterRef="x"/></EntryList></SequenceContainer>
      <SequenceContainer name="Layout">
        <EntryList>
          <ParameterRefEntry parameterRef="n"/>
          <ParameterRefEntry parameterRef="extra">
            <IncludeCondition><Comparison parameterRef="n" value="2" comparisonOperator="&gt;="/></IncludeCondition>
          </ParameterRefEntry>
          <ParameterRefEntry parameterRef="fast">
            <RepeatEntry><Count><FixedValue>2</FixedValue></Count><Offset><FixedValue>8</FixedValue></Offset></RepeatEntry>
          </ParameterRefEntry>
          <ContainerRefEntry containerRef="Point">
            <RepeatEntry><Count><DynamicValue><ParameterInstanceRef parameterRef="n"/></DynamicValue></Count></RepeatEntry>
          </ContainerRefEntry>
          <ParameterRefEntry parameterRef="twice"/>
          <ParameterRefEntry parameterRef="twice"/>
          <ParameterRefEntry parameterRef="placed">
            <LocationInContainerInBits referenceLocation="containerStart"><FixedValue>160</FixedValue></LocationInContainerInBits>
          </ParameterRefEntry>
          <ParameterRefEntry parameterRef="trailer">
            <LocationInContainerInBits referenceLocation="containerEnd"><FixedValue>0</FixedValue></LocationInContainerInBits>
          </ParameterRefEntry>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="5"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Report" abstract="true">
        <EntryList><ParameterRefEntry parameterRef="service"/></EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="6"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Started">
        <EntryList><ParameterRefEntry parameterRef="code"/></EntryList>
        <BaseContainer containerRef="Report">
          <RestrictionCriteria><ComparisonList><Comparison parameterRef="service" value="1"/></ComparisonList></RestrictionCriteria>
        </BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Failed">
        <EntryList><ParameterRefEntry parameterRef="code"/></EntryList>
        <BaseContainer containerRef="Report">
          <RestrictionCriteria>
            <BooleanExpression>
              <ORedConditions>
                <Condition><ParameterInstanceRef parameterRef="service"/><ComparisonOperator>==</ComparisonOperator><Value>2</Value></Condition>
                <Condition><ParameterInstanceRef parameterRef="service"/><ComparisonOperator>&gt;</ComparisonOperator><Value>0x7f</Value></Condition>
              </ORedConditions>
            </BooleanExpression>
          </RestrictionCriteria>
        </BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Refused">
        <EntryList>
          <ParameterRefEntry parameterRef="dec"/>
          <ParameterRefEntry parameterRef="reversed"/>
          <ParameterRefEntry parameterRef="quadratic"/>
          <ParameterRefEntry parameterRef="before"/>
          <IndirectParameterRefEntry><ParameterInstance parameterRef="before"/></IndirectParameterRefEntry>
          <ParameterRefEntry parameterRef="after"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="7"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Thermal">
        <EntryList>
          <ParameterRefEntry parameterRef="heat"/>
          <ParameterRefEntry parameterRef="speed"/>
          <ParameterRefEntry parameterRef="valve"/>
          <ParameterRefEntry parameterRef="flow"/>
        </EntryList>
        <BaseContainer containerRef="Timed"><RestrictionCriteria><Comparison parameterRef="id.apid" value="8"/></RestrictionCriteria></BaseContainer>
      </SequenceContainer>
      <SequenceContainer name="Beacon">
        <EntryList><ParameterRefEntry parameterRef="code"/></EntryList>
        <BaseContainer containerRef="Packet">
          <RestrictionCriteria>
            <ComparisonList><Comparison parameterRef="id.secondary" value="false"/><Comparison parameterRef="id.apid" value="9"/></ComparisonList>
          </RestrictionCriteria>
        </BaseContainer>
      </SequenceContainer>
    </ContainerSet>
  </TelemetryMetaData>
  <SpaceSystem name="Power">
    <TelemetryMetaData>
      <ContainerSet>
        <SequenceContainer name="Batteries">
          <EntryList><ParameterRefEntry parameterRef="A/volts"/><ParameterRefEntry parameterRef="/Probe/Power/B/volts"/></EntryList>
          <BaseContainer containerRef="../Timed">
            <RestrictionCriteria><Comparison parameterRef="id.apid" value="10"/></RestrictionCriteria>
          </BaseContainer>
        </SequenceContainer>
      </ContainerSet>
    </TelemetryMetaData>
    <SpaceSystem name="A">
      <TelemetryMetaData><ParameterSet><Parameter name="volts" parameterTypeRef="../../u8"/></ParameterSet></TelemetryMetaData>
    </SpaceSystem>
    <SpaceSystem name="B">
      <TelemetryMetaData><ParameterSet><Parameter name="volts" parameterTypeRef="../../u8"/></ParameterSet></TelemetryMetaData>
    </SpaceSystem>
  </SpaceSystem>
</SpaceSystem>
