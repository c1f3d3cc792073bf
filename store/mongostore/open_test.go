package mongostore

import (
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"

	"example.com/percolator/store/mongostore/mongotest"
)

func wantRefusal(t *testing.T, uri, cause string) {
	t.Helper()
	_, err := Open(t.Context(), uri)
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3") {
		t.Errorf("Open(%s) gave %v; want %q and no part of the password", uri, err, cause)
	}
}

// listen serves each connection to a new loopback port, and returns its address.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func readMessage(conn net.Conn) ([]byte, error) {
	message := make([]byte, 4)
	if _, err := io.ReadFull(conn, message); err != nil {
		return nil, err
	}
	message = append(message, make([]byte, binary.LittleEndian.Uint32(message)-4)...)
	_, err := io.ReadFull(conn, message[4:])
	return message, err
}

// greeter is a lone server of some version that answers everything as it would hello.
func greeter(wireVersion int) func(net.Conn) {
	hello, _ := bson.Marshal(bson.M{"ok": 1, "isWritablePrimary": true, "maxWireVersion": wireVersion})
	return func(conn net.Conn) {
		for {
			request, err := readMessage(conn)
			if err != nil {
				return
			}
			_, id, _, _, _, _ := wiremessage.ReadHeader(request)
			start, reply := wiremessage.AppendHeaderStart(nil, 0, id, wiremessage.OpMsg)
			reply = wiremessage.AppendMsgSectionType(wiremessage.AppendMsgFlags(reply, 0), wiremessage.SingleDocument)
			reply = append(reply, hello...)
			_, _ = conn.Write(bsoncore.UpdateLength(reply, start, int32(len(reply))))
		}
	}
}

func TestUnfitServersAreRefused(t *testing.T) {
	wantRefusal(t, "mongodb://"+listen(t, greeter(21)), "too old")
	wantRefusal(t, "mongodb://"+listen(t, greeter(6)), "too old")
	wantRefusal(t, "mongodb://"+listen(t, greeter(25)), "not in a replica set")
	wantRefusal(t, "mongodb://me:s3cret@"+listen(t, func(net.Conn) {}), "cannot be reached")
}

func TestBadURIsAreRefused(t *testing.T) {
	host := listen(t, func(net.Conn) {})
	wantRefusal(t, "mongodb://me:%s3cret@"+host, "percent-encode")
	wantRefusal(t, "mongodb://me:s3/cr@et@"+host, "percent-encode")
	wantRefusal(t, "mongodb://me:s3cret@"+host+"/?maxPoolSize=many", "maxPoolSize")
	wantRefusal(t, "me:s3cret@"+host, "mongodb://")
}

func TestWrongLoginIsRefused(t *testing.T) {
	address, err := parse(mongotest.URI(t))
	must(t, err)
	wantRefusal(t, "mongodb://nobody:s3cret@"+address.Hosts[0], "refused the login")
}
