"""What the tests need to know about AArch64."""

NAME = "aarch64"
NAME_IN_MESSAGES = "AArch64"
TRIPLET = "aarch64-linux-gnu"
# Values of e_machine: this processor's, and another's.
ELF_ID, FOREIGN_ELF_ID = 183, 62
# x19 to x29, and d8 to d15.
CALLEE_SAVED_REGISTERS = 19
DIVISION_BY_ZERO_TRAPS = False
