package quic

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"testing"

	"github.com/quic-go/webtransport-go"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/frame"
)

func TestOnlyPagesOfAnAllowedOriginAreServed(t *testing.T) {
	ln, trust := listen(t, Config{})
	srv := evenstep.NewServer(evenstep.Config{Origins: []string{"https://game.example"}, Logger: slog.New(slog.DiscardHandler)})
	go func() { _ = srv.Serve(context.Background(), ln) }()
	defer func() { must(0, srv.Shutdown(t.Context())) }()
	ping := frame.Append(nil, &frame.Frame{Message: frame.Message{ID: frame.Ping}})
	pong := frame.Append(nil, &frame.Frame{Message: frame.Message{ID: frame.Pong}})
	for origin, want := range map[string]bool{"https://game.example": true, "https://other.example": false} {
		web := &webtransport.Transport{TLSClientConfig: trust}
		_, session, err := web.Dial(t.Context(), "https://"+ln.Addr().String()+"/any", http.Header{"Origin": {origin}}) //nolint:bodyclose // the body is the session
		stream := must(must(session, err).OpenStream())
		must(stream.Write(ping))
		got := make([]byte, len(pong))
		must(io.ReadFull(stream, got))
		if bytes.Equal(got, pong) != want {
			t.Errorf("%s was answered with %x", origin, got)
		}
		stream.Close()
	}
}
