package s3_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	accessKey, secretKey = "test-access", "test-secret"
	bucket               = "matches"
)

// startSeaweed runs SeaweedFS on loopback with one bucket, and returns its URL.
// It holds up writes for its first 15 s.
func startSeaweed(t *testing.T) string {
	weed, err := exec.LookPath(must(filepath.Abs("../../.tools/seaweedfs/bin/weed")))
	if err != nil {
		if weed, err = exec.LookPath("weed"); err != nil {
			t.Skip("SeaweedFS is absent: `make seaweedfs` fetches it if micromamba is installed")
		}
	}
	// Its ports can be taken between our finding them free and its binding them.
	for range 3 {
		var address string
		if address, err = trySeaweed(t, weed); err == nil {
			return "http://" + address
		}
	}
	t.Fatal(err)
	return ""
}

func trySeaweed(t *testing.T, weed string) (address string, err error) {
	dir := t.TempDir()
	identities := fmt.Sprintf(`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, accessKey, secretKey)
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=16", "-volume.max=20", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
	}
	var held []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		held, address = append(held, l), l.Addr().String()
		args = append(args, fmt.Sprintf("-%s=%d", flag, l.Addr().(*net.TCPAddr).Port))
	}
	for _, l := range held {
		l.Close()
	}
	log := must(os.Create(filepath.Join(dir, "log")))
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), weed, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, log
	check(t, cmd.Start())
	alive, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	t.Cleanup(func() {
		<-alive.Done()
		for _, l := range held { // it has no flag for where these go
			for _, path := range must(filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-grpc-%d.sock", l.Addr().(*net.TCPAddr).Port))) {
				os.Remove(path)
			}
		}
	})

	ctx, cancel := context.WithTimeout(alive, time.Minute)
	defer cancel()
	client := must(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1}))
	for {
		_ = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}) // the next call shows whether it is there
		if _, err = client.PutObject(ctx, bucket, "ready", strings.NewReader("."), 1, minio.PutObjectOptions{}); err == nil {
			return address, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return "", fmt.Errorf("SeaweedFS did not start: %w\n%s", err, must(os.ReadFile(log.Name())))
		}
	}
}
