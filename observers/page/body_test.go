package page

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/minio/minlz"
)

func TestBodiesOfAnySizeComeBack(t *testing.T) {
	noise := make([]byte, 1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := bytes.Repeat(noise, 2*minlz.MaxBlockSize/len(noise)+1)
	for _, size := range []int{0, 1, 1000, minlz.MaxBlockSize, minlz.MaxBlockSize + 1, len(text)} {
		packed := Compress(text[:size])
		if body, err := Decompress([]byte("an earlier body"), packed); err != nil || !bytes.Equal(body, text[:size]) {
			t.Errorf("%d bytes came back as %d, with error %v", size, len(body), err)
		}
		if _, err := Decompress(nil, packed[:len(packed)-1]); err == nil {
			t.Errorf("%d bytes, cut short, gave no error", size)
		}
	}
}
