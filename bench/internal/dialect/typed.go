package dialect

import (
	"fmt"

	"github.com/evenstep/evenstep/bench/internal/load"
)

// The messages of typed.proto have one layout, since no field is ever zero. They
// are coded by hand, because a protobuf runtime would make the load generator
// slower than the server.
//
//	0     1    9     10        18     19     20
//	| tag | id | tag | sent_at | tag | length | rest
const (
	tagID     = 1<<3 | 1
	tagSentAt = 2<<3 | 1
	tagRest   = 3<<3 | 2
	restBytes = load.EchoBytes - 16
)

func appendTyped(dst, payload []byte) []byte {
	dst = append(append(dst, tagID), payload[:8]...)
	dst = append(append(dst, tagSentAt), payload[8:16]...)
	return append(append(dst, tagRest, restBytes), payload[16:]...)
}

func appendUntyped(dst, body []byte) ([]byte, error) {
	if len(body) != 20+restBytes || body[0] != tagID || body[9] != tagSentAt || body[18] != tagRest || body[19] != restBytes {
		return dst, fmt.Errorf("unexpected TypedRsp %x", body)
	}
	return append(append(append(dst, body[1:9]...), body[10:18]...), body[20:]...), nil
}
