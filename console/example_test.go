package console_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/console"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// A console on a free port, beside a server that does not serve yet. The package pb
// is what "evenstep gen" makes of a game's schema.
func Example() {
	srv := evenstep.NewServer(evenstep.Config{})
	admin, err := console.Open(srv, console.Config{
		Addr:     "127.0.0.1:0",
		Announce: func(text string) wire.Message { return &pb.News{Padding: []byte(text)} },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Shutdown(context.Background()) //nolint:errcheck // it has nothing to save

	rsp, err := http.Get("http://" + admin.Addr().String() + "/readyz")
	if err != nil {
		log.Fatal(err)
	}
	defer rsp.Body.Close()
	why, _ := io.ReadAll(rsp.Body)
	fmt.Printf("%d %s", rsp.StatusCode, why)
	// Output: 503 starting
}
