"""What the tests need to know about x86-64."""

NAME = "x86_64"
NAME_IN_MESSAGES = "x86-64"
TRIPLET = "x86_64-linux-gnu"
# Values of e_machine: this processor's, and another's.
ELF_ID, FOREIGN_ELF_ID = 62, 183
# rbx, rbp and r12 to r15.
CALLEE_SAVED_REGISTERS = 6
DIVISION_BY_ZERO_TRAPS = True
