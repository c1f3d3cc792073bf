// Site serves a folder on loopback, as something to crawl with no internet.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: site FOLDER")
	}
	log.Fatal(http.ListenAndServe("localhost:8000", http.FileServer(http.Dir(os.Args[1]))))
}
