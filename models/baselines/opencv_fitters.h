// The standard methods that come from OpenCV. Its twenty libraries would add half to the start-up
// of every command, so these live in a module that `compare` alone loads.
#pragma once

#include "models/baselines/training_set.h"

namespace flowsieve {

struct OpenCvFitters {
  Fitter tree;
  Fitter forest;
  Fitter neighbours;
  Fitter adaboost;
  Fitter perceptron;
  Fitter k_means;
  Fitter gaussian_mixture;
};

// From ../lib/flowsieve/, seen from the running program. Throws if the module is not there.
const OpenCvFitters& load_opencv_fitters();

}  // namespace flowsieve
