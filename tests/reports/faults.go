// Go turns a fault in its own code into a panic, and one in C into its own crash report.
package main

// void fault(void) { *(volatile int *)8 = 1; }
import "C"
import "fmt"

func survive(nothing *int) {
	defer func() {
		if recover() != nil {
			fmt.Println("recovered")
		}
	}()
	*nothing = 1
}

func main() {
	survive(nil)
	C.fault()
}
