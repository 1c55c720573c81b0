package wire

// A Direction says who may send a notify.
type Direction uint8

// The directions.
const (
	BothWays Direction = iota
	ToServer
	ToClient
)

// A Budget is the most that a room should broadcast of one type of message.
// What exceeds it is still sent, and counted. Zero means no limit.
type Budget struct {
	// MaxBytes is the size of one body, before compression.
	MaxBytes  int
	PerSecond float64
	// PerSender multiplies PerSecond by the number of members.
	PerSender bool
}
