rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 5500000000
  files:
  - duration:
      nanoseconds: 5500000000
    message_count: 13
    path: jazzy.db3
    starting_time:
      nanoseconds_since_epoch: 1772366400000000000
  message_count: 13
  relative_file_paths:
  - jazzy.db3
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1772366400000000000
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /mode
      offered_qos_profiles: []
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 6
    topic_metadata:
      name: /drive
      offered_qos_profiles: []
      serialization_format: cdr
      type: rover_msgs/msg/Drive
      type_description_hash: 
        RIHS01_1dd830d3117fb58a42476e55e420eff492f9061b47e0635c5d119c92b5e36a74
  - message_count: 6
    topic_metadata:
      name: /motor
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/Temperature
      type_description_hash: 
        RIHS01_72514a14126ab9f8a9abec974c78e5610a367b59db5da355ff1fb982d5bad4b8
  version: 9
