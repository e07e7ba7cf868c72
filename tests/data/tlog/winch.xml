<?xml version="1.0"?>
<mavlink>
  <include>minimal.xml</include>
  <include>winch-states.xml</include>
  <messages>
    <message id="42500" name="WINCH_DRUM">
      <description>The state of one drum.</description>
      <field type="uint8_t" name="drum" instance="true">Which drum.</field>
      <field type="uint8_t" name="state" enum="DRUM_STATE">What it does.</field>
      <field type="int16_t[2]" name="currents" units="mA">Of each motor.</field>
      <field type="double" name="length" units="m">Of the line that is out.</field>
      <field type="char[6]" name="load">What hangs on it.</field>
      <extensions/>
      <field type="int8_t" name="slip">In turns.</field>
      <field type="uint64_t" name="serial">Of the drum.</field>
    </message>
  </messages>
</mavlink>
