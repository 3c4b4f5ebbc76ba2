package source

// HeartbeatType is the type of the events whose delay each input and output records.
const HeartbeatType = "heartbeat"
