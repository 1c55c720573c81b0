package evenstep

import (
	"context"
	"errors"
	"io"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// A transfer to a session on another node is sent by its gateway, which pulls the
// bytes as fast as the player's link takes them.

// pullSize is how much crosses a trunk at once.
const pullSize = 64 << 10

type pullSource struct {
	pulls  chan int64 // what the player has received so far
	chunks chan []byte
}

func (s *Session) transferFar(ctx context.Context, msg wire.Message, r io.Reader, options wire.TransferOptions) error {
	n, typ := s.srv.node, msg.WireType()
	description, err := encodeArgs(s.srv, msg)
	if err != nil {
		return err
	}
	source, token := &pullSource{make(chan int64), make(chan []byte, 1)}, n.news.Add(1)
	n.mu.Lock()
	n.pulls[token] = source
	n.mu.Unlock()
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.pulls, token)
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := s.far.end.trunk.Call(ctx, "transfer", toJSON(&fleet.Transfer{
			Session: s.id, ID: typ.ID, Name: typ.Name, Description: description.Body, Size: options.Size, Token: token,
		}))
		done <- err
	}()
	var read, reported int64
	report := func(received int64) {
		if received > reported && options.Progress != nil {
			reported = received
			options.Progress(received)
		}
	}
	for {
		select {
		case err := <-done:
			if err == nil {
				report(read)
			}
			return err
		case received := <-source.pulls:
			report(received)
			chunk := make([]byte, pullSize)
			size, err := io.ReadAtLeast(r, chunk, 1)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			read += int64(size)
			select {
			case source.chunks <- chunk[:size]:
			default: // the gateway has given up on the one before
			}
		}
	}
}

func (n *node) pull(ctx context.Context, _ *trunkEnd, body []byte) ([]byte, error) {
	p, err := fromJSON[fleet.Pull](body, nil)
	n.mu.Lock()
	source := n.pulls[p.Token]
	n.mu.Unlock()
	if err != nil || source == nil {
		return nil, wire.ErrTransferCancelled
	}
	for pulls := source.pulls; ; pulls = nil {
		select {
		case pulls <- p.Received:
		case chunk := <-source.chunks:
			return chunk, nil
		case <-ctx.Done():
			return nil, wire.ErrTransferCancelled
		}
	}
}

func (n *node) transferHere(ctx context.Context, from *trunkEnd, t *fleet.Transfer) (nothing, error) {
	s := n.srv.sessionByID(t.Session)
	if s == nil || from == nil {
		return nothing{}, wire.ErrNoSession
	}
	p := &puller{ctx: ctx, from: from, pull: fleet.Pull{Token: t.Token}}
	description := &encoded{wire.Type{ID: t.ID, Name: t.Name, Class: wire.Bulk, Codec: verbatim{}}, t.Description}
	err := s.Transfer(ctx, description, p, wire.TransferOptions{Size: t.Size, Progress: func(received int64) { p.pull.Received = received }})
	if errors.Is(err, wire.ErrOutcomeUnknown) { // only one of several joined errors crosses
		err = wire.ErrOutcomeUnknown
	}
	return nothing{}, err
}

type puller struct {
	ctx  context.Context
	from *trunkEnd
	pull fleet.Pull
	rest []byte
}

func (p *puller) Read(b []byte) (_ int, err error) {
	if len(p.rest) == 0 {
		if p.rest, err = p.from.trunk.Call(p.ctx, "pull", toJSON(&p.pull)); err != nil {
			return 0, wire.ErrTransferCancelled
		} else if len(p.rest) == 0 {
			return 0, io.EOF
		}
	}
	size := copy(b, p.rest)
	p.rest = p.rest[size:]
	return size, nil
}

// encoded is a message that another node has encoded, and verbatim its codec.
type (
	encoded struct {
		typ  wire.Type
		body []byte
	}
	verbatim struct{ wire.Codec }
)

func (m *encoded) WireType() *wire.Type { return &m.typ }

func (verbatim) Encode(dst []byte, m wire.Message) ([]byte, error) {
	return append(dst, m.(*encoded).body...), nil
}
