package s3_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/evenstep/evenstep/replay/s3"
)

// Open does not wait for the bucket, so a server starts during an outage too.
func Example() {
	spool, _ := os.MkdirTemp("", "spool") // a server's must outlast it
	defer os.RemoveAll(spool)
	store, err := s3.Open(s3.Config{
		Endpoint: "https://s3.example.com", Bucket: "matches", Prefix: "ranked", Spool: spool,
		AccessKey: os.Getenv("S3_ACCESS_KEY"), SecretKey: os.Getenv("S3_SECRET_KEY"),
	})
	if err != nil {
		log.Fatal(err)
	}
	// Pass store to recorder.Record or to a replay.Worker. At shutdown:
	fmt.Println(store.Close(context.Background()), store.Stats().WaitingBytes)
	// Output: <nil> 0
}
