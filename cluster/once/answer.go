package once

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

// final reports whether a retry should get the same result.
func final(err error) bool {
	reason, ok := errors.AsType[*wire.Error](err)
	return err == nil || ok && reason != nil && reason.Code.Type() != wire.System && !reason.Is(wire.ErrRateLimited)
}

// setAnswer puts a final result in record.
func setAnswer(record *recordpb.Request, rsp wire.Message, result error) error {
	if reason, ok := errors.AsType[*wire.Error](result); ok {
		refusal := &recordpb.Refusal{Code: uint32(reason.Code), Key: []byte(reason.Key)}
		for name, value := range reason.Args {
			refusal.Arguments = append(refusal.Arguments, &recordpb.Argument{Name: []byte(name), Value: []byte(value)})
		}
		record.Answer = &recordpb.Request_Refusal{Refusal: refusal}
		return nil
	}
	body, err := wire.CodecOf(rsp).Encode(nil, rsp)
	record.Answer = &recordpb.Request_Response{Response: body}
	return err
}

// replay returns the answer in record, using the zero message rsp.
func replay(record *recordpb.Request, rsp wire.Message) (wire.Message, error) {
	if refusal := record.GetRefusal(); refusal != nil {
		reason := &wire.Error{Code: wire.Code(refusal.Code), Key: string(refusal.Key)}
		for _, a := range refusal.Arguments {
			reason = reason.With(string(a.Name), string(a.Value))
		}
		return nil, reason
	}
	if err := wire.CodecOf(rsp).Decode(record.GetResponse(), rsp); err != nil {
		return nil, fmt.Errorf("once: decoding a stored %s: %w", rsp.WireType().Name, err)
	}
	return rsp, nil
}
