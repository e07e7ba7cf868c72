<?xml version="1.0"?>
<mavlink>
  <enums>
    <enum name="DRUM_STATE">
      <entry value="0" name="DRUM_STATE_HELD"/>
      <entry value="0x10" name="DRUM_STATE_PAYING_OUT"/>
      <entry name="DRUM_STATE_JAMMED"/>
    </enum>
  </enums>
</mavlink>
