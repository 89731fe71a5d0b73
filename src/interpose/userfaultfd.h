/* A program that uses userfaultfd gets it to itself. However it came by the descriptor, its first
 * step is the same ioctl. */
#pragma once

void userfaultfd_before_ioctl(unsigned request);
