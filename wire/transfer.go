package wire

import "io"

// TransferOptions adjust the sending of a transfer, which a notify of class
// [Bulk] describes.
type TransferOptions struct {
	// Size is how many bytes the reader has, or 0 if that is not known. The
	// receiver sees it before the first byte. A reader of another length fails
	// the transfer with ErrTransferCorrupt.
	Size int64
	// Progress is told how many bytes the receiver has, whenever that has grown.
	// It runs on the goroutine that sends, which waits for it.
	Progress func(received int64)
}

// An Incoming is the receiving end of a transfer. It belongs to its handler,
// until that returns. Only Evenstep implements it, and may add methods.
type Incoming interface {
	// Read returns io.EOF only once the checksum of the whole has matched, so
	// trust nothing before then. Any other error is final.
	io.Reader
	// Size returns the sender's TransferOptions.Size.
	Size() int64
	// Offset returns how many bytes have been read, those of Resume included.
	Offset() int64
	// Resume reads, to its end, the prefix that is left of an earlier attempt.
	// Read then starts after it, and only the rest crosses the network. The
	// checksum still covers the whole. Resume must come before the first Read.
	Resume(prefix io.Reader) error
}
